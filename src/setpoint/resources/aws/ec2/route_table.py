"""AWS::EC2::RouteTable."""

from collections.abc import Sequence

from setpoint.model.capabilities import Naming
from setpoint.model.steps import Context, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.aws.ec2.vpc import TAGS, VPC_ID, router_of
from setpoint.resources.neutron import gateways
from setpoint.resources.neutron.base import NeutronType
from setpoint.resources.neutron.router import Router

_NEUTRON_TYPE = Router()


class RouteTable(NeutronType, Naming):
    """A router, which starts with a gateway if its VPC's has one."""

    name = "AWS::EC2::RouteTable"
    alias_of, extension = _NEUTRON_TYPE.name, _NEUTRON_TYPE.extension
    properties = {"VpcId": VPC_ID, "Tags": TAGS}
    path, envelope, quota = _NEUTRON_TYPE.path, _NEUTRON_TYPE.envelope, _NEUTRON_TYPE.quota
    carries_traffic = True

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        return {"name": state.physical_name}

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        network = gateways.network_of(await router_of(context.cloud, context.properties["VpcId"]))
        if network and not gateways.network_of(item):
            return await gateways.attach(context.cloud, context.id, network)
        return item

    async def holders(self, context: Context) -> Sequence[str]:
        return await _NEUTRON_TYPE.holders(context)
