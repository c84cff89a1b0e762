"""AWS::EC2::VPCGatewayAttachment."""

from collections.abc import Iterable, Mapping

from setpoint.model.legacy import HeatResource, Legacy
from setpoint.model.resource_type import ResourceType, Sibling, Siblings
from setpoint.model.schema import Property
from setpoint.model.steps import Context, State
from setpoint.model.values import Json
from setpoint.resources.aws.ec2.route_table import RouteTable
from setpoint.resources.aws.ec2.vpc import VPC_ID
from setpoint.resources.neutron import gateways


class VPCGatewayAttachment(ResourceType):
    """Gives each route table of a VPC a gateway on the cloud's one external network."""

    name = "AWS::EC2::VPCGatewayAttachment"
    service, extension = "network", "router"
    properties = {
        "VpcId": VPC_ID,
        "InternetGatewayId": Property("string"),
        "VpnGatewayId": Property("string", implemented=False),
    }

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        return siblings.where(RouteTable.name, "VpcId", me.properties.get("VpcId"))

    def carries_token(self, state: State) -> bool:
        return False

    async def inherit(self, context: Context, heat: HeatResource) -> Legacy:
        """Heat gives it no id."""
        return Legacy(await self.create(context))

    async def create(self, context: Context) -> str:
        """Two for one VPC stand for the same gateways, so they have the same id."""
        return f"{context.properties['VpcId']}:gateway"

    async def finish(self, context: Context) -> Mapping[str, Json]:
        network = await gateways.sole_external_network(context.cloud)
        for router in await _route_tables(context):
            if gateways.network_of(router) != network:
                await gateways.attach(context.cloud, router["id"], network)
        return {}

    async def read(self, context: Context, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        routers = await _route_tables(context)
        return None if routers and not any(map(gateways.network_of, routers)) else {}

    async def delete(self, context: Context) -> None:
        for router in await _route_tables(context) if context.physical_id else ():
            if network := gateways.network_of(router):
                await gateways.detach(context.cloud, router["id"], network)


async def _route_tables(context: Context) -> list[Json]:
    """Only the stacks know which VPC a router belongs to."""
    query, tables = {"project_id": context.cloud.login.project_id}, []
    for router in await context.cloud.network.listing("/routers", "routers", query):
        held = await context.lookup(router["id"])
        if held and held.kind == RouteTable.name and held.properties["VpcId"] == context.properties["VpcId"]:
            tables.append(router)
    return tables
