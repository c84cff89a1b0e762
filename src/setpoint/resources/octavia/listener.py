"""OS::Octavia::Listener"""

from collections.abc import Iterable

from setpoint.model.capabilities import Naming
from setpoint.model.capture import Reference
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Attribute, Custom, Property, Range
from setpoint.model.steps import Context, State
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources.octavia import versions
from setpoint.resources.octavia.base import DESCRIPTION, ON, PORT, PROTOCOL, TEXT, BalancerPart, may_stay


class Listener(BalancerPart, Naming):
    """A port of a load balancer."""

    name = "OS::Octavia::Listener"
    properties = {
        "name": TEXT.described("The listener's name, generated if left out."),
        "description": DESCRIPTION,
        "loadbalancer": Property(
            "string",
            "The load balancer on whose address it listens.",
            required=True,
            refers_to="octavia.loadbalancer",
        ),
        "protocol": PROTOCOL.described("What clients speak to it."),
        "protocol_port": PORT.described("The port number that clients connect to."),
        "default_pool": Property(
            "string",
            "The pool for requests that no L7 policy sends elsewhere.",
            updatable=True,
            refers_to="octavia.pool",
        ),
        "admin_state_up": ON,
        "default_tls_container_ref": TEXT.described(
            "The Barbican URL of the certificate for `TERMINATED_HTTPS`."
        ),
        "sni_container_refs": Property(
            "list", "Barbican URLs of further certificates, chosen by the client's host name.", updatable=True
        ),
        "connection_limit": Property(
            "integer",
            "How many connections it takes at once, or -1 for the provider's limit.",
            default=-1,
            updatable=True,
            constraints=[Range(min=-1)],
        ),
        "tenant_id": Property("string", "The id of the project to make it for, as an administrator."),
        "allowed_cidrs": Property(
            "list",
            "The ranges that clients may connect from; with none, anywhere.",
            updatable=True,
            items=Property("string", constraints=[Custom("net_cidr")]),
            requires=versions.ALLOWED_CIDRS,
        ),
    }
    attributes = {
        "loadbalancers": Attribute("list", "Its load balancer, as a list of one map with an `id`."),
        "default_pool_id": Attribute(
            "string", "The id of the default pool that it has now.", live=True, follows=["default_pool"]
        ),
    }
    provides, carries_traffic = "octavia.listener", True
    cascades = {"l7policies": "L7 policy"}
    path, envelope = "/lbaas/listeners", "listener"
    blanks = {
        "default_pool_id": None,
        "default_tls_container_ref": None,
        "sni_container_refs": [],
        "allowed_cidrs": [],
    }

    def check(self, properties: Properties) -> Iterable[Objection]:
        if properties["protocol"] == "TERMINATED_HTTPS" and properties["default_tls_container_ref"] is None:
            yield Objection("TERMINATED_HTTPS needs 'default_tls_container_ref'", ("protocol",))

    async def find_balancer(self, context: Context) -> str | None:
        return str(context.properties["loadbalancer"])

    def delete_first(self, old: State, properties: Properties) -> bool:
        """A port has one listener for UDP, and one for all that runs over TCP."""
        protocol, was_udp = properties["protocol"], old.properties["protocol"] == "UDP"
        same_transport = not is_known(protocol) or (protocol == "UDP") == was_udp
        return same_transport and may_stay(old, properties, "loadbalancer", "protocol_port")

    def written(self, item: Json) -> dict[str, Value]:
        written = super().written(item)
        if default := written.get("default_tls_container_ref"):
            written["default_tls_container_ref"] = Reference("barbican.container", default)
        if others := written.get("sni_container_refs"):
            written["sni_container_refs"] = [Reference("barbican.container", each) for each in sorted(others)]
        return written
