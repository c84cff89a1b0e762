"""What Octavia's objects have in common."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from setpoint.model.capabilities import Prefetching
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud, CloudError, Conflict
from setpoint.model.plans import Action, Disruption
from setpoint.model.prefetch import Prefetched
from setpoint.model.schema import AllowedValues, Custom, Property, Range
from setpoint.model.steps import Blocked, Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, is_known
from setpoint.resources import prefetch
from setpoint.resources.octavia import balancer_lock, versions
from setpoint.resources.rest import RestType
from setpoint.resources.rest_fields import canonical
from setpoint.resources.rest_finders import InTags

TEXT = Property("string", updatable=True)
DESCRIPTION = Property("string", "A note that Octavia keeps with it.", default="", updatable=True)
ON = Property("boolean", "False switches it off without deleting it.", default=True, updatable=True)
JSON_TEXT = Property("string", required=True, updatable=True, constraints=[Custom("json_string")])
PORT = Property("integer", required=True, constraints=[Range(1, 65535)])
PROTOCOL = Property(
    "string",
    required=True,
    constraints=[AllowedValues(["TCP", "HTTP", "HTTPS", "TERMINATED_HTTPS", "PROXY", "UDP"])],
)
IP_ADDRESS = Property("string", constraints=[Custom("ip_addr")])
# Refusals that other work may cure, although they are not conflicts.
_CURABLE = ("it has children", "Quota has been met", "already allocated")


def may_stay(old: State, properties: Properties, *keys: str) -> bool:
    """Whether each of these properties may be the same as before."""
    return all(
        not is_known(properties[key]) or canonical(properties[key]) == canonical(old.properties[key])
        for key in keys
    )


class OctaviaType(RestType):
    service = balancer_lock.SERVICE

    def live_properties(self, state: State) -> Properties:
        """A switch that is off by default, such as a rule's `invert`, is not left to others."""
        off = [key for key, value in state.properties.items() if value is False]
        return {**super().live_properties(state), **{key: True for key in off if state.observed.get(key)}}

    async def meaning(self, context: Context, error: CloudError, deleting: bool) -> Exception:
        curable = isinstance(error, Conflict) or any(phrase in error.message for phrase in _CURABLE)
        return Blocked(str(error)) if curable and not balancer_lock.says_locked(error) else error


class BalancerPart(OctaviaType, Prefetching):
    """A load balancer, or an object inside one. Changes to it queue for the balancer's lock."""

    finder, min_version = InTags(), versions.TAGS.number
    status_field, pending, gone = "provisioning_status", balancer_lock.PENDING, frozenset({"DELETED"})
    renamed = {"tenant_id": "project_id"}
    owner_filter = "project_id"
    carries_traffic: ClassVar[bool] = False
    """Without it, the balancer answers nobody on some port."""
    belongs_to: ClassVar[tuple[str, str]]
    """The property that names its parent, and the parent's collection."""

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        cut = action is not Action.UPDATE or changed.get("admin_state_up", True) is not True
        return "network" if cut and self.carries_traffic else None

    async def prefetch(self, cloud: Cloud, contexts: Sequence[ReadContext]) -> Iterable[Prefetched]:
        found: list[Prefetched] = []
        for path, context in {self.collection(each): each for each in contexts}.items():
            for mark in prefetch.marks(contexts):
                items = await self.listing(cloud, context, tags=mark)
                found += prefetch.as_shown(self.service, path, self.envelope, items)
        return found

    async def find_balancer(self, context: Context) -> str | None:
        key, collection = self.belongs_to
        return await balancer_lock.balancer_of(context.cloud, collection, context.properties[key])

    async def post(self, context: Context, body: Json) -> str:
        send = partial(super().post, context, body)
        return await balancer_lock.send_when_unlocked(context, await self.balancer(context), send)

    async def put(self, context: Context, body: Json) -> Json:
        send = partial(super().put, context, body)
        return await balancer_lock.send_when_unlocked(context, await self.balancer(context), send)

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        await balancer_lock.leave_unlocked(context, await self.balancer(context))
        return item

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None:
            balancer = await self.balancer(context)
            await balancer_lock.send_when_unlocked(context, balancer, partial(super().delete, context))
            await self.when_gone(context)
            await balancer_lock.leave_unlocked(context, balancer)

    async def balancer(self, context: Context) -> str | None:
        """The id of the part's balancer. It is looked up once, since a part never moves to another."""
        if "balancer" not in context.data:
            context.save(balancer=await self.find_balancer(context))
        return context.data.get("balancer")

    def actual_properties(self, state: State) -> Properties:
        actual = dict(super().actual_properties(state))
        for key, ids in self._above(state.observed).items():
            if declared := state.properties.get(key):
                actual[key] = declared if declared in ids else ids[0]
        return actual

    async def found(self, project: Project, item: Json, plain: Found) -> Found | None:
        """A pool is named by its listeners, since several may share it."""
        above = {key: ids[0] for key, ids in self._above(item).items() if key != "listener"}
        return replace(
            plain,
            properties={**above, **plain.properties},
            goes_with=[*plain.goes_with, *above.values(), *filter(None, [item.get("listener_id")])],
        )

    def _above(self, item: Json) -> dict[str, list[str]]:
        """By property, the ids of its parents, which Octavia shows as lists."""
        keys = (key for key in ("loadbalancer", "listener", "pool") if key in self.properties)
        return {key: [each["id"] for each in item[f"{key}s"]] for key in keys if item.get(f"{key}s")}
