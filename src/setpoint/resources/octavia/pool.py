"""OS::Octavia::Pool"""

from collections.abc import Iterable
from functools import partial

from setpoint.model.capabilities import Handover, Naming
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context
from setpoint.model.values import Properties
from setpoint.resources.octavia import balancer_lock, versions
from setpoint.resources.octavia.base import DESCRIPTION, ON, PROTOCOL, TEXT, BalancerPart
from setpoint.resources.rest_requests import segment

_ALGORITHMS = AllowedValues(["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"])
_PERSISTENCE = {
    "type": Property(
        "string",
        "What a returning client is recognised by.",
        required=True,
        constraints=[AllowedValues(["SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"])],
    ),
    "cookie_name": Property("string", "The application's session cookie, for `APP_COOKIE`."),
}


class Pool(BalancerPart, Handover, Naming):
    """The members among which traffic is shared."""

    name = "OS::Octavia::Pool"
    properties = {
        "name": TEXT.described("The pool's name, generated if left out."),
        "description": DESCRIPTION,
        "listener": Property(
            "string", "The listener whose default pool this becomes.", refers_to="octavia.listener"
        ),
        "loadbalancer": Property(
            "string",
            "The load balancer that it belongs to, needed if there is no `listener`.",
            refers_to="octavia.loadbalancer",
        ),
        "protocol": PROTOCOL.described("What the load balancer speaks to the members."),
        "lb_algorithm": Property(
            "string",
            "How a member is chosen for each new connection.",
            required=True,
            updatable=True,
            constraints=[_ALGORITHMS],
            requires={"SOURCE_IP_PORT": versions.SOURCE_IP_PORT},
        ),
        "session_persistence": Property(
            "map", "Keeps a client with the same member.", updatable=True, properties=_PERSISTENCE
        ),
        "admin_state_up": ON,
        "tls_enabled": Property(
            "boolean",
            "Whether connections to the members are encrypted.",
            default=False,
            updatable=True,
            requires=versions.POOL_TLS,
        ),
    }
    attributes = {
        "healthmonitor_id": Attribute("string", "The id of the health monitor that it has now.", live=True),
        "listeners": Attribute(
            "string", "The listeners that use it now, each a map with an `id`.", live=True
        ),
        "members": Attribute("list", "The members that it has now, each a map with an `id`.", live=True),
    }
    provides, carries_traffic = "octavia.pool", True
    cascades = {"members": "member", "healthmonitor_id": "health monitor"}
    path, envelope = "/lbaas/pools", "pool"
    belongs_to = ("listener", "listeners")
    blanks = {"session_persistence": None}

    def check(self, properties: Properties) -> Iterable[Objection]:
        if properties["listener"] is None and properties["loadbalancer"] is None:
            yield Objection("At least one of these must be set: listener, loadbalancer")
        if isinstance(persistence := properties["session_persistence"], dict):
            if persistence["type"] == "APP_COOKIE" and not persistence["cookie_name"]:
                yield Objection("APP_COOKIE needs 'cookie_name'", ("session_persistence",))
            cookie = persistence["cookie_name"]
            if persistence["type"] == "SOURCE_IP" and cookie and isinstance(cookie, str):
                yield Objection("SOURCE_IP takes no 'cookie_name'", ("session_persistence", "cookie_name"))

    async def find_balancer(self, context: Context) -> str | None:
        # A pool outlives its listener.
        if context.physical_id is not None:
            return await balancer_lock.balancer_of(context.cloud, "pools", context.id)
        return context.properties["loadbalancer"] or await super().find_balancer(context)

    async def release(self, context: Context, successor: Properties) -> None:
        """A listener has one default pool."""
        listener = context.properties["listener"]
        pool = await self.fetch_or_none(context) if listener and listener == successor["listener"] else None
        if pool and {"id": listener} in pool["listeners"]:
            context.save(released_listener=True)
            await self._set_default(context, None)

    async def reclaim(self, context: Context) -> None:
        if context.data.get("released_listener"):
            await self._set_default(context, context.id)
            context.save(released_listener=None)

    async def _set_default(self, context: Context, pool_id: str | None) -> None:
        url = f"/lbaas/listeners/{segment(context.properties['listener'])}"
        send = partial(self.api(context.cloud).put, url, {"listener": {"default_pool_id": pool_id}})
        balancer = await self.balancer(context)
        await balancer_lock.send_when_unlocked(context, balancer, send)
        await balancer_lock.leave_unlocked(context, balancer)
