"""OS::Nova::Server. The class only directs each question and step to the module that has the job."""

from collections.abc import Iterable, Mapping, Sequence

from setpoint.model.callbacks import CallbackConfig, GuestFacts, PolledCopy
from setpoint.model.capabilities import (
    Adoptable,
    Callbacks,
    Capturable,
    Cascading,
    Discoverable,
    FinalSnapshot,
    Forecast,
    GuestMetadata,
    Handover,
    HealthChecks,
    ImplicitDependencies,
    Linking,
    Naming,
    Prefetching,
    StackSnapshots,
    Suspendable,
)
from setpoint.model.capture import Found, Project
from setpoint.model.cloud import Cloud
from setpoint.model.imported import HEAT_COPY, HeatResource, ImportedState
from setpoint.model.marks import Clues, Listed
from setpoint.model.plans import Action, Disruption
from setpoint.model.prefetch import Prefetched
from setpoint.model.removals import Allocation, Cascaded, Link, Usage
from setpoint.model.requirements import Requirement
from setpoint.model.resource_type import Effect, Objection, ResourceType, Sibling, Siblings
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources import listings
from setpoint.resources.heat import agent
from setpoint.resources.neutron import floating_links
from setpoint.resources.nova import versions
from setpoint.resources.nova.server import (
    api,
    block_devices,
    boot,
    capturing,
    cascade,
    deletion,
    guest,
    handover,
    images,
    importing,
    interfaces,
    networks,
    observation,
    planning,
    power,
    recorded_addresses,
    rules,
    schema,
    updates,
    volumes,
)


class Server(
    ResourceType,
    Capturable,
    Adoptable,
    Callbacks,
    Cascading,
    Discoverable,
    FinalSnapshot,
    Forecast,
    GuestMetadata,
    Handover,
    HealthChecks,
    ImplicitDependencies,
    Linking,
    Naming,
    Prefetching,
    StackSnapshots,
    Suspendable,
):
    """A server, with the ports that it makes for itself."""

    name = "OS::Nova::Server"
    properties = schema.PROPERTIES
    attributes = schema.ATTRIBUTES
    service, provides = "compute", "nova.server"
    min_version = versions.TAGGED_BOOT
    name_limit = 53
    unreadable = capturing.UNREADABLE

    def check(self, properties: Properties) -> Iterable[Objection]:
        return rules.check(properties)

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        return rules.unsupported(properties)

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        return planning.implicit_edges(me, siblings)

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        chosen = planning.effect(key, before, after)
        return super().effect(key, before, after) if chosen is None else chosen

    def delete_first(self, old: State, properties: Properties) -> bool:
        return handover.delete_first(old.observed, old.properties, properties)

    def loses_data(self, state: State) -> str | None:
        return planning.lost_data(state) if state.physical_id else None

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        return planning.disruption(action, old.properties, changed)

    def requirements(self, action: Action, old: State | None, changed: Properties) -> Iterable[Requirement]:
        return planning.requirements(action, old, changed)

    def predict(self, properties: Properties) -> Mapping[str, Value]:
        name = properties["name"]
        return {"name": name} if name and isinstance(name, str) else {}

    async def demand(self, cloud: Cloud, properties: Properties) -> Mapping[str, int]:
        return await planning.demand(cloud, properties)

    def calls_back(self, properties: Properties) -> str | None:
        return agent.calls_back(properties) if guest.has_agent(properties) else None

    async def preflight(
        self, cloud: Cloud, properties: Properties, callback_config: CallbackConfig
    ) -> Objection | None:
        return agent.preflight(cloud, properties) if guest.has_agent(properties) else None

    def polled_copy(self, state: State, *, released: bool) -> PolledCopy | None:
        return agent.polled_copy(state, released=released)

    def guest_metadata(self, state: State, facts: GuestFacts) -> Json:
        return guest.own_metadata(state, facts.deployments() if guest.has_agent(state.properties) else ())

    def attribute(self, state: State, name: str) -> Value:
        return observation.attribute(state, name)

    def broken(self, state: State) -> str | None:
        server = state.observed
        if api.task(server) in ("deleting", "soft-deleting") or api.status(server) == "SOFT_DELETED":
            return "the server is being deleted"
        return f"the server is in ERROR: {api.fault(server)}" if api.status(server) == "ERROR" else None

    def in_use(self, state: State) -> bool:
        own = len(block_devices.new_volumes(state.properties))
        addresses = (one for group in (state.observed.get("addresses") or {}).values() for one in group)
        floating = any(address.get("OS-EXT-IPS:type") == "floating" for address in addresses)
        # The floating IP of a port that it was given stays with that port.
        given = [entry.get("port") for entry in networks.entries(state.properties)]
        return len(block_devices.attached_volumes(state.observed)) > own or (
            floating and not all(given or [None])
        )

    def links(self, state: State) -> Iterable[Link]:
        return interfaces.floating_links_of(state)

    def live_properties(self, state: State) -> Properties:
        return observation.drift(state)

    def actual_properties(self, state: State) -> Properties:
        return observation.actual(state)

    async def cascade(self, context: ReadContext) -> Sequence[Cascaded]:
        return await cascade.read(context)

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        return ()

    async def allocations(self, context: ReadContext) -> Sequence[Allocation]:
        return await handover.allocations(context)

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        return await importing.inherit(context, heat)

    async def prepare(self, context: Context) -> None:
        await boot.prepare(context)

    async def create(self, context: Context) -> str:
        return await boot.create(context)

    async def existing(self, cloud: Cloud) -> Sequence[Listed]:
        return await listings.servers(cloud)

    async def narrowed(self, cloud: Cloud, clues: Clues) -> Sequence[Listed]:
        return await listings.servers(cloud, clues)

    async def describe(self, project: Project) -> Sequence[Found]:
        return await capturing.describe(project)

    async def find(self, context: ReadContext) -> Sequence[str]:
        return await boot.find(context)

    async def finish(self, context: Context) -> Mapping[str, Json]:
        server = await boot.finish(context)
        addresses = context.observed.get("wiring") if context.made else None
        return observation.observe(
            context, server, addresses or await recorded_addresses.record(context, server)
        )

    async def prefetch(self, cloud: Cloud, contexts: Sequence[ReadContext]) -> Iterable[Prefetched]:
        return await observation.prefetched(cloud, contexts)

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        return await observation.read(context, wanted)

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        server = await updates.apply(context, update)
        if "networks" in update.keys:
            return observation.observe(
                context, server, await recorded_addresses.record_again(context, server)
            )
        return observation.observe(context, server, context.observed.get("wiring", []))

    async def release(self, context: Context, successor: Properties) -> None:
        await handover.release(context, successor)

    async def reclaim(self, context: Context) -> None:
        await handover.reclaim(context)

    async def spare(self, context: Context, ids: Sequence[str]) -> None:
        await volumes.spare(context, ids)

    async def unlink(self, context: Context, links: Sequence[Link]) -> None:
        await floating_links.drop(context, links)

    async def snapshot(self, context: Context) -> None:
        await deletion.snapshot(context)

    async def suspend(self, context: Context) -> None:
        await power.suspend(context)

    async def resume(self, context: Context) -> None:
        await power.resume(context)

    async def capture(self, context: Context, token: str) -> Properties:
        return await images.capture(context, token)

    async def unusable_copy(self, cloud: Cloud, captured: Properties) -> str | None:
        return await images.unusable(cloud, captured["image"])

    async def discard(self, cloud: Cloud, token: str) -> None:
        await images.discard(cloud, token)

    def inherit_copy(self, state: State | None, data: Mapping[str, Json]) -> tuple[str, Properties] | None:
        if not (image_id := data.get("snapshot_image_id")):
            return None
        runs_from_volume = state and not state.properties["image"]
        return HEAT_COPY + image_id, {} if runs_from_volume else {"image": image_id}

    async def delete(self, context: Context) -> None:
        await deletion.delete(context)
