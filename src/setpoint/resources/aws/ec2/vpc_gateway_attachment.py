"""AWS::EC2::VPCGatewayAttachment."""

from collections.abc import Iterable, Mapping

from setpoint.model.capabilities import Forecast, ImplicitDependencies, Linking
from setpoint.model.cloud import Query
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.links import HOLDS, Hold, from_record
from setpoint.model.plans import Action, Disruption
from setpoint.model.removals import Link
from setpoint.model.resource_type import ResourceType, Sibling, Siblings
from setpoint.model.schema import Property
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json, Properties
from setpoint.resources import holds
from setpoint.resources.aws.ec2.route_table import RouteTable
from setpoint.resources.aws.ec2.vpc import VPC_ID
from setpoint.resources.neutron import gateways


class VPCGatewayAttachment(ResourceType, Forecast, ImplicitDependencies, Linking):
    """Gives each route table of a VPC a gateway on the cloud's one external network."""

    name = "AWS::EC2::VPCGatewayAttachment"
    service, extension = "network", "router"
    properties = {
        "VpcId": VPC_ID,
        "InternetGatewayId": Property(
            "string", "A reference to the internet gateway, which only orders the two resources."
        ),
        "VpnGatewayId": Property("string", implemented=False),
    }

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        return siblings.where(RouteTable.name, "VpcId", me.properties.get("VpcId"))

    def carries_token(self, state: State) -> bool:
        return False

    def links(self, state: State) -> Iterable[Link]:
        """None are declared: the properties do not name the routers, so only the record of holds does."""
        return ()

    def loses_data(self, state: State) -> str | None:
        ours = (
            any(each.ours for each in from_record(state.data[HOLDS])) if HOLDS in state.data else state.made
        )
        return "the public addresses of its route tables" if ours else None

    def disruption(self, action: Action, old: State, changed: Properties) -> Disruption | None:
        return "network" if action is Action.DELETE or "VpcId" in changed else None

    async def prepare(self, context: Context) -> None:
        holds.record(context)

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        """Heat gives it no id."""
        return ImportedState(await self.create(context))

    async def create(self, context: ReadContext) -> str:
        """Two attachments to one VPC stand for the same gateways, so they get the same id."""
        return f"{context.properties['VpcId']}:gateway"

    async def finish(self, context: Context) -> Mapping[str, Json]:
        network = await gateways.sole_external_network(context.cloud)
        for router in await _route_tables(context):
            await gateways.take(context, router["id"], {"network_id": network})
        return {}

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        routers = await _route_tables(context)
        return None if routers and not any(map(gateways.network_of, routers)) else {}

    async def delete(self, context: Context) -> None:
        if context.physical_id and HOLDS not in context.data:  # It was adopted.
            found = {each["id"]: gateways.network_of(each) for each in await _route_tables(context)}
            holds.record(
                context, (Hold(gateways.link_of(key, network)) for key, network in found.items() if network)
            )
        await gateways.drop(context, context.links.held())


async def _route_tables(context: ReadContext) -> list[Json]:
    """The routers of the VPC's route tables. Only the stacks know which VPC a router belongs to."""
    query: Query = {"project_id": context.cloud.login.project_id, "fields": ["id", "external_gateway_info"]}
    tables = []
    for router in await context.cloud.network.listing("/routers", "routers", query):
        held = await context.lookup(router["id"])
        if held and held.kind == RouteTable.name and held.properties["VpcId"] == context.properties["VpcId"]:
            tables.append(router)
    return tables
