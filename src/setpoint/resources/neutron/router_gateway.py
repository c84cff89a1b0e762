"""OS::Neutron::RouterGateway"""

from collections.abc import Iterable, Mapping, Sequence

from setpoint.model.capabilities import Discoverable, Forecast, Handover, ImplicitDependencies, Linking
from setpoint.model.plans import Action, Disruption
from setpoint.model.removals import Link
from setpoint.model.resource_type import Objection, ResourceType, Sibling, Siblings
from setpoint.model.schema import Property
from setpoint.model.steps import Context, Failed, ReadContext, State
from setpoint.model.values import Json, Properties
from setpoint.resources import holds
from setpoint.resources.neutron import gateways
from setpoint.resources.neutron.base import old_spelling


class RouterGateway(ResourceType, Discoverable, Forecast, Handover, ImplicitDependencies, Linking):
    """Joins a router to an external network. Its id is `ROUTER:NETWORK`."""

    name = "OS::Neutron::RouterGateway"
    status = "hidden"
    service, extension = "network", "router"
    properties = {
        "router_id": Property(
            "string", "The router that gets the gateway.", required=True, refers_to="neutron.router"
        ),
        "network_id": old_spelling("network", "neutron.network"),
        "network": Property("string", "The external network to join.", refers_to="neutron.network"),
    }

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if not properties["network"]:
            yield Objection("A gateway needs 'network'")

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        return siblings.where("OS::Neutron::RouterInterface", "router", me.properties.get("router_id"))

    def carries_token(self, state: State) -> bool:
        return False

    def links(self, state: State) -> Iterable[Link]:
        return [gateways.link_of(*_ends(_link_id(state)))]

    def link_loss(self, state: State, link: Link) -> str | None:
        return gateways.public_address(state.observed)

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        return "network" if changed or action is Action.DELETE else None

    async def prepare(self, context: Context) -> None:
        holds.record(context)

    async def create(self, context: Context) -> str:
        await _take(context)
        return _link_id(context)

    async def find(self, context: ReadContext) -> Sequence[str]:
        link = _link_id(context)
        return [link] if context.links.held() and await _gateway(context, link) else []

    async def finish(self, context: Context) -> Mapping[str, Json]:
        if context.made:  # Its deletion was begun.
            await _take(context)
        if gateway := await _gateway(context, context.id):
            return gateway
        raise Failed("The gateway has been removed from the router")

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        return await _gateway(context, context.id)

    async def reclaim(self, context: Context) -> None:
        """A router has one gateway, so a successor may have put its own in its place."""
        await _take(context)

    async def delete(self, context: Context) -> None:
        await gateways.drop(context, context.links.held())

    async def identify(self, context: ReadContext) -> Sequence[str] | None:
        return [_link_id(context)]


async def _take(context: Context) -> None:
    router, network = _ends(_link_id(context))
    await gateways.take(context, router, {"network_id": network})


async def _gateway(context: ReadContext, link: str) -> dict[str, Json] | None:
    router_id, network = _ends(link)
    router = await gateways.show_router(context.cloud, router_id)
    return router["external_gateway_info"] if gateways.network_of(router) == network else None


def _link_id(state: State) -> str:
    if state.made and state.physical_id:
        return state.physical_id
    return f"{state.properties['router_id']}:{state.properties['network']}"


def _ends(link: str) -> tuple[str, str]:
    router, _, network = link.partition(":")
    if not router or not network:
        raise Failed(f"The id of a gateway is ROUTER:NETWORK, not '{link}'")
    return router, network
