"""OS::Neutron::FloatingIPAssociation"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from setpoint.model import removals
from setpoint.model.capabilities import (
    Discoverable,
    Forecast,
    Handover,
    ImplicitDependencies,
    Linking,
    Prefetching,
)
from setpoint.model.cloud import Cloud, CloudError, NoAnswer
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.plans import Action, Disruption
from setpoint.model.prefetch import Prefetched
from setpoint.model.resource_type import ResourceType, Sibling, Siblings
from setpoint.model.schema import Property
from setpoint.model.steps import Blocked, Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources import holds, prefetch
from setpoint.resources.neutron import floating_links
from setpoint.resources.neutron.base import IP_ADDRESS
from setpoint.resources.rest_fields import satisfies
from setpoint.resources.rest_tokens import without_token


class Link(NamedTuple):
    floating_ip: str
    port: str
    address: str | None = None

    @property
    def link(self) -> removals.Link:
        return floating_links.link_of(self.floating_ip, self.port)

    def __str__(self) -> str:
        return f"{self.floating_ip}:{self.port}"


class FloatingIPAssociation(
    ResourceType, Discoverable, Forecast, Handover, ImplicitDependencies, Linking, Prefetching
):
    """Makes a floating IP lead to a port. Its id is `FLOATING_IP_ID:PORT_ID`."""

    name = "OS::Neutron::FloatingIPAssociation"
    service = "network"
    properties = {
        "floatingip_id": Property(
            "string", "Which floating IP, by id and not by address.", required=True, updatable=True
        ),
        "port_id": Property(
            "string",
            "The port to which it is to lead.",
            required=True,
            updatable=True,
            refers_to="neutron.port",
        ),
        "fixed_ip_address": Property(
            "string",
            "Which of the port's addresses it leads to, if there are several.",
            updatable=True,
            constraints=IP_ADDRESS,
        ),
    }

    async def wanted(self, context: ReadContext) -> Link:
        return Link(*(context.properties[key] for key in ("floatingip_id", "port_id", "fixed_ip_address")))

    def planned_ends(self, properties: Properties) -> tuple[Json, Json]:
        """The floating IP and the port, as far as the properties say."""
        return properties.get("floatingip_id"), properties.get("port_id")

    def target_key(self, properties: Properties) -> str:
        """The property that says where it leads."""
        return "port_id"

    def links(self, state: State) -> Iterable[removals.Link]:
        """`sent` and `links` have those of unfinished steps, in an instance that has no record of holds."""
        if not (state.physical_id and state.made) and "sent" not in state.data:
            return [floating_links.link_of(*self.planned_ends(state.properties))]
        ids = [state.physical_id or str(Link(*state.data["sent"])), *state.data.get("links", ())]
        return [floating_links.link_of(*_ends(each)) for each in ids]

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        return "network" if changed or action is Action.DELETE else None

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        return floating_links.routes_to(me.properties.get("port_id"), siblings)

    def carries_token(self, state: State) -> bool:
        return False

    def live_properties(self, state: State) -> Properties:
        if (port := state.observed.get("port_id")) and port != _ends(str(state.physical_id))[1]:
            return {self.target_key(state.properties): port}
        wanted, live = state.properties.get("fixed_ip_address"), state.observed.get("fixed_ip_address")
        return {"fixed_ip_address": live} if wanted and not satisfies(live, wanted) else {}

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        """Heat's id is only the number of its own row."""
        return ImportedState(str(await self.wanted(context)))

    async def prepare(self, context: Context) -> None:
        holds.record(context)

    async def create(self, context: Context) -> str:
        wanted = await self.wanted(context)
        context.save(sent=list(wanted))
        context.save(created=await floating_links.take(context, *wanted))
        return str(wanted)

    async def find(self, context: ReadContext) -> Sequence[str]:
        sent = Link(*context.data["sent"]) if "sent" in context.data else None
        if sent is None or sent.link not in context.links.held():
            return []
        item = await _linked(context, str(sent))
        landed = item and (not sent.address or satisfies(item["fixed_ip_address"], sent.address))
        return [str(sent)] if landed else []

    async def finish(self, context: Context) -> Mapping[str, Json]:
        if context.made:  # Its deletion was begun.
            return without_token(
                await floating_links.take(context, *await self.wanted(context)), context.token
            )
        item = context.data.get("created") or await _linked(context, context.id)
        context.save(created=None)
        if item is None:
            raise Failed("The floating IP no longer leads to the port")
        return without_token(item, context.token)

    async def prefetch(self, cloud: Cloud, contexts: Sequence[ReadContext]) -> Iterable[Prefetched]:
        ids = (_ends(each.id)[0] for each in contexts)
        items = await prefetch.in_neutron(cloud, "/floatingips", "floatingips", "id", ids)
        return prefetch.as_shown("network", "/floatingips", "floatingip", items)

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        """A link that was in service and now leads elsewhere is drift, not gone, so a plan can say where."""
        floating_ip, port = _ends(context.id)
        item = await floating_links.show(context.cloud, floating_ip)
        if item is None or not item["port_id"] or (item["port_id"] != port and not context.observed):
            return None
        return without_token(item, context.token)

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        """The new link is made before the old one is broken, wherever Neutron allows that."""
        wanted = await self.wanted(context)
        strays = floating_links.seen_astray(context, _ends(context.id)[0])
        # Two associations that swap their floating IPs must not unlink what the other has just linked.
        async with context.cloud.lock(FloatingIPAssociation.name):
            item = await _move(context, wanted, strays)
        await floating_links.drop_others(context, [wanted.link], updating=True)
        context.change_id(str(wanted))
        return without_token(item, context.token)

    async def allocations(self, context: ReadContext) -> Sequence[removals.Allocation]:
        floating_ip, port = self.planned_ends(context.properties)
        address = context.properties.get("fixed_ip_address")
        return await floating_links.allocations(context, port, address, None, floating_ip)

    async def reclaim(self, context: Context) -> None:
        """A successor may have made the floating IP lead elsewhere."""
        await floating_links.take(context, *await self.wanted(context))

    async def unlink(self, context: Context, links: Sequence[removals.Link]) -> None:
        await floating_links.drop(context, links)

    async def delete(self, context: Context) -> None:
        await floating_links.drop_others(context)

    async def identify(self, context: ReadContext) -> Sequence[str] | None:
        return [str(await self.wanted(context))]


async def _move(context: Context, wanted: Link, strays: Sequence[removals.Link]) -> Json:
    try:
        return await floating_links.take(context, *wanted, strays)
    except Blocked:
        old = (each for each in context.links.held().values() if each.link != wanted.link)
        rivals = [
            each.link[1] for each in old if each.link[-1] == wanted.port and holds.is_last(context, each)
        ]
        if not rivals:
            raise
    return await _link_in_place_of(context, wanted, rivals)


async def _link_in_place_of(context: Context, wanted: Link, rivals: Sequence[str]) -> Json:
    """An address takes only one floating IP, so the old one goes first, and returns if the new one fails."""
    present = [item for each in rivals if (item := await _linked(context, str(Link(each, wanted.port))))]
    for item in present:
        await floating_links.unlink(context.cloud, item["id"], item["port_id"])
    try:
        return await floating_links.take(context, *wanted)
    except NoAnswer:
        raise
    except (Failed, CloudError):
        for item in present:
            await floating_links.relink(context.cloud, item["id"], item["port_id"], item["fixed_ip_address"])
        raise


async def _linked(context: ReadContext, link: str) -> Json:
    """The floating IP, if it leads to the port."""
    floating_ip, port = _ends(link)
    item = await floating_links.show(context.cloud, floating_ip)
    return item if item and item["port_id"] == port else None


def _ends(link: str) -> tuple[str, str]:
    floating_ip, _, port = link.rpartition(":")
    if not floating_ip or not port:
        raise Failed(f"The id of an association is FLOATING_IP_ID:PORT_ID, not '{link}'")
    return floating_ip, port
