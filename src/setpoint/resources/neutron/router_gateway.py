"""OS::Neutron::RouterGateway"""

from collections.abc import Iterable, Mapping, Sequence

from setpoint.model.resource_type import Objection, ResourceType, Sibling, Siblings
from setpoint.model.schema import Property
from setpoint.model.steps import Context, Failed, State
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron import gateways
from setpoint.resources.neutron.base import old_spelling


class RouterGateway(ResourceType):
    """Joins a router to an external network. Its id is `ROUTER:NETWORK`."""

    name = "OS::Neutron::RouterGateway"
    status = "hidden"
    service, extension = "network", "router"
    properties = {
        "router_id": Property("string", required=True, refers_to="neutron.router"),
        "network_id": old_spelling("network", "neutron.network"),
        "network": Property("string", refers_to="neutron.network"),
    }

    def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
        if not properties["network"]:
            yield Objection("A gateway needs 'network'")

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        return siblings.where("OS::Neutron::RouterInterface", "router", me.properties.get("router_id"))

    def carries_token(self, state: State) -> bool:
        return False

    async def create(self, context: Context) -> str:
        link = _wanted_id(context)
        await gateways.attach(context.cloud, *_ends(link))
        return link

    async def find(self, context: Context) -> Sequence[str]:
        """Whether it was there before does not matter: `create` would have taken it over."""
        return [_wanted_id(context)] if await _gateway(context, _wanted_id(context)) else []

    async def finish(self, context: Context) -> Mapping[str, Json]:
        if gateway := await _gateway(context, context.id):
            return gateway
        raise Failed("The gateway has been removed from the router")

    async def read(self, context: Context, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        return await _gateway(context, context.id)

    async def reclaim(self, context: Context) -> None:
        """A router has one gateway, so a successor may have put its own in its place."""
        await gateways.attach(context.cloud, *_ends(context.id))

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None:
            await gateways.detach(context.cloud, *_ends(context.id))


async def _gateway(context: Context, link: str) -> dict[str, Json] | None:
    router_id, network = _ends(link)
    router = await gateways.show_router(context.cloud, router_id)
    return router["external_gateway_info"] if gateways.network_of(router) == network else None


def _wanted_id(state: State) -> str:
    return f"{state.properties['router_id']}:{state.properties['network']}"


def _ends(link: str) -> tuple[str, str]:
    router, _, network = link.partition(":")
    if not router or not network:
        raise Failed(f"The id of a gateway is ROUTER:NETWORK, not '{link}'")
    return router, network
