"""OS::Nova::HostAggregate. Hosts and metadata keys that the template never gave are left alone."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from setpoint.model.capabilities import Cascading, HealthChecks, Linking, Naming
from setpoint.model.cloud import Conflict
from setpoint.model.removals import Cascaded, Link
from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.schema import Property
from setpoint.model.steps import Blocked, Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources import holds
from setpoint.resources.nova import aggregates
from setpoint.resources.nova.aggregate_rules import ZONE_KEY, Aggregate, Wanted, bad_metadata
from setpoint.resources.nova.aggregates import PATH, VERSION
from setpoint.resources.rest_requests import segment


class HostAggregate(ResourceType, Cascading, HealthChecks, Linking, Naming):
    """A set of compute hosts, which may be an availability zone."""

    name = "OS::Nova::HostAggregate"
    administrative = True
    service, min_version = "compute", VERSION
    properties = {
        "name": Property("string", "What the aggregate is called in Nova.", required=True, updatable=True),
        "availability_zone": Property("string", "The zone that its hosts are to be in.", updatable=True),
        "hosts": Property(
            "list",
            "The compute hosts in it, by name.",
            updatable=True,
            items=Property("string", refers_to="nova.host"),
        ),
        "metadata": Property(
            "map", "Keys and values that the scheduler's filters match.", updatable=True, default={}
        ),
    }

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if isinstance(metadata := properties["metadata"], dict):
            known = {key: value if isinstance(value, str) else "" for key, value in metadata.items()}
            yield from (Objection(reason, ("metadata", key)) for key, reason in bad_metadata(known))

    def delete_first(self, old: State, properties: Properties) -> bool:
        return not isinstance(properties["name"], str) or properties["name"] == old.properties["name"]

    def in_use(self, state: State) -> bool:
        return bool(state.observed.get("hosts"))

    def live_properties(self, state: State) -> Properties:
        declared, now = state.properties, aggregates.from_api(state.observed)
        live: dict[str, Json] = {}
        if now.name != declared["name"]:
            live["name"] = now.name
        if _zone(declared) not in (None, now.zone):
            live["availability_zone"] = now.zone
        if declared["hosts"] is not None and set(declared["hosts"]) != now.hosts:
            live["hosts"] = sorted(now.hosts)
        if not _metadata(declared).items() <= now.metadata.items():
            live["metadata"] = {key: now.metadata[key] for key in declared["metadata"] if key in now.metadata}
        return live

    def links(self, state: State) -> Iterable[Link]:
        return _declared(state, state.properties)

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        item = await self.read(context, frozenset()) or {}
        return [
            holds.cascaded(context, "host membership", link) for link in _links(context, item.get("hosts"))
        ]

    def carries_token(self, state: State) -> bool:
        return False

    async def prepare(self, context: Context) -> None:
        if not context.data.get("was_absent"):
            if await _namesake(context):
                raise _name_taken(context)
            context.save(was_absent=True)

    async def create(self, context: Context) -> str:
        zone = _zone(context.properties)
        body = {"name": context.properties["name"]} | ({ZONE_KEY: zone} if zone else {})
        try:
            answer = await context.cloud.compute.post(PATH, {"aggregate": body}, version=VERSION)
        except Conflict:
            raise _name_taken(context) from None
        return str(answer["aggregate"]["id"])

    async def find(self, context: ReadContext) -> Sequence[str]:
        found = await _namesake(context) if context.data.get("was_absent") else None
        # What `create` made has no members or metadata yet, so one that has is someone else's.
        return [str(found.id)] if found and not (found.hosts or found.metadata) else []

    async def finish(self, context: Context) -> Mapping[str, Json]:
        return await _converge(context, Update(frozenset(self.properties), {}))

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        answer = await context.cloud.compute.get_or_none(_path(context), version=VERSION)
        return None if answer is None else dict(answer["aggregate"])

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        if "name" in update.keys:
            body = {"aggregate": {"name": context.properties["name"]}}
            try:
                await context.cloud.compute.put(_path(context), body, version=VERSION)
            except Conflict:
                raise _name_taken(context) from None
        return await _converge(context, update)

    async def delete(self, context: Context) -> None:
        if context.physical_id:
            present, ours = await _read_aggregates(context)
            if ours:
                await _reach(context, present, Wanted(ours.name, absent=True))


async def _converge(context: Context, update: Update) -> Mapping[str, Json]:
    present, ours = await _read_aggregates(context)
    if ours is None:
        raise Failed(f"The aggregate {context.id} no longer exists")
    declared, wanted = context.properties, Wanted(ours.name)
    if update.keys & {"availability_zone", "metadata"}:
        had_zone = any(update.earlier("availability_zone"))
        wanted = replace(wanted, zone=_zone(declared) or ("" if had_zone else None))
    if "metadata" in update.keys:
        given = {key for each in (declared["metadata"], *update.earlier("metadata")) for key in each or ()}
        others = {key: value for key, value in ours.metadata.items() if key not in given}
        wanted = replace(wanted, metadata=others | _metadata(declared))
    if "hosts" in update.keys:
        await _exchange_hosts(context, update, present, ours, wanted)
    else:
        await _reach(context, present, wanted)
    return dict((await context.cloud.compute.get(_path(context), version=VERSION))["aggregate"])


async def _exchange_hosts(
    context: Context, update: Update, present: dict[str, Aggregate], ours: Aggregate, wanted: Wanted
) -> None:
    """Add and remove hosts together with the other edits, since Nova takes them only in a certain order."""
    holds.take_strays(context, holds.strays(context, update, partial(_declared, context)))
    declared, held = _declared(context, context.properties), context.links.held()
    unwanted = holds.unwanted(context, "host", declared)
    leaving = {link[2] for link in unwanted if holds.is_last(context, held[link])}
    wanted = replace(wanted, hosts=(ours.hosts - leaving) | {link[2] for link in declared})

    async def look() -> list[Link]:
        return _links(context, present[ours.name].hosts)

    await holds.take(context, declared, look, lambda _links: _reach(context, present, wanted))
    await _reach(context, present, wanted)
    holds.record(context, without=unwanted)


def _links(state: State, hosts: Iterable[str] | None) -> list[Link]:
    return [("host", state.physical_id, host) for host in hosts or ()] if state.physical_id else []


def _declared(state: State, properties: Properties) -> list[Link]:
    return _links(state, properties.get("hosts"))


async def _reach(context: Context, present: dict[str, Aggregate], wanted: Wanted) -> None:
    edits, refusals = await aggregates.plan_edits(context.cloud.compute, present, [wanted])
    if refusals:
        # Another resource of this operation may be about to free the host.
        raise Blocked("; ".join(refusal.message for refusal in refusals))
    for edit in edits:
        await aggregates.make_edit(context.cloud.compute, edit, present)


async def _read_aggregates(context: Context) -> tuple[dict[str, Aggregate], Aggregate | None]:
    present = await aggregates.read_all(context.cloud.compute)
    return present, next((each for each in present.values() if str(each.id) == context.id), None)


async def _namesake(context: ReadContext) -> Aggregate | None:
    return (await aggregates.read_all(context.cloud.compute)).get(context.properties["name"])


def _name_taken(state: State) -> Blocked:
    return Blocked(f"An aggregate named '{state.properties['name']}' already exists")


def _path(context: ReadContext) -> str:
    return f"{PATH}/{segment(context.id)}"


def _zone(properties: Properties) -> str | None:
    """Heat sets the metadata last, so a zone that is given there wins."""
    zone = (properties["metadata"] or {}).get(ZONE_KEY) or properties["availability_zone"]
    return str(zone) if zone else None


def _metadata(properties: Properties) -> dict[str, str]:
    return {
        key: value if isinstance(value, str) else json.dumps(value)
        for key, value in (properties["metadata"] or {}).items()
        if key != ZONE_KEY and value is not None
    }
