"""AWS::EC2::SubnetRouteTableAssociation."""

from collections.abc import Iterable

from setpoint.model.capabilities import Naming
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Properties
from setpoint.resources.aws.ec2.subnet import join_vpc, leave_vpc
from setpoint.resources.neutron.router_interface import Interface, RouterInterface
from setpoint.resources.neutron.usages import INTERFACE_OWNERS
from setpoint.resources.rest_fields import may_equal


class SubnetRouteTableAssociation(RouterInterface, Naming):
    """Moves a subnet from its VPC's router to a route table's, and back when it is deleted."""

    name = "AWS::EC2::SubnetRouteTableAssociation"
    alias_of = RouterInterface.name
    properties = {
        "RouteTableId": Property(
            "string", "A reference to the route table that is to route the subnet.", required=True
        ),
        "SubnetId": Property("string", "The subnet to move.", required=True, refers_to="neutron.subnet"),
    }

    def wanted(self, properties: Properties) -> Interface:
        return Interface(properties["RouteTableId"], "subnet_id", properties["SubnetId"])

    def check(self, properties: Properties) -> Iterable[Objection]:
        return ()

    def delete_first(self, old: State, properties: Properties) -> bool:
        return may_equal(old.properties["SubnetId"], properties["SubnetId"])

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        """Heat gives it no id."""
        return ImportedState(str(self.wanted(context.properties)))

    async def prepare(self, context: Context) -> None:
        await leave_vpc(context.cloud, context.properties["SubnetId"])
        await super().prepare(context)

    async def delete(self, context: Context) -> None:
        await super().delete(context)
        cloud, subnet = context.cloud, context.properties["SubnetId"]
        ports = await cloud.network.listing("/ports", "ports", {"fixed_ips": f"subnet_id={subnet}"})
        # A successor may have it by now.
        if not any(port["device_owner"] in INTERFACE_OWNERS for port in ports):
            await join_vpc(cloud, subnet)
