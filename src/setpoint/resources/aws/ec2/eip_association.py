"""AWS::EC2::EIPAssociation."""

from collections.abc import Iterable

from setpoint.model.capabilities import Naming
from setpoint.model.cloud import Cloud
from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.aws.ec2.vpc import router_of
from setpoint.resources.neutron import floating_links, gateways
from setpoint.resources.neutron.base import IP_ADDRESS
from setpoint.resources.neutron.floating_ip_association import FloatingIPAssociation, Link
from setpoint.resources.rest_requests import segment


class EIPAssociation(FloatingIPAssociation, Naming):
    """Makes a floating IP lead to an instance or an interface.

    With `AllocationId`, the router of the VPC is given a gateway if it has none.
    """

    name = "AWS::EC2::EIPAssociation"
    alias_of = FloatingIPAssociation.name
    properties = {
        "InstanceId": Property(
            "string", "The server to which the address is to lead.", updatable=True, refers_to="nova.server"
        ),
        "EIP": Property(
            "string", "The floating IP, given by its address.", updatable=True, constraints=IP_ADDRESS
        ),
        "AllocationId": Property("string", "The floating IP, given by its id.", updatable=True),
        "NetworkInterfaceId": Property(
            "string", "The id of the port to which the address is to lead.", updatable=True
        ),
    }

    def check(self, properties: Properties) -> Iterable[Objection]:
        if bool(properties["EIP"]) == bool(properties["AllocationId"]):
            yield Objection("Exactly one of 'EIP' and 'AllocationId' is needed")
        elif properties["EIP"] and not properties["InstanceId"]:
            yield Objection("'EIP' needs 'InstanceId'", ("EIP",))
        elif not properties["InstanceId"] and not properties["NetworkInterfaceId"]:
            yield Objection("Either 'InstanceId' or 'NetworkInterfaceId' is needed")

    def reference(self, state: State) -> Value:
        return state.physical_name

    def planned_ends(self, properties: Properties) -> tuple[Json, Json]:
        if properties.get("AllocationId"):
            return properties["AllocationId"], properties.get("NetworkInterfaceId")
        return properties.get("EIP"), None

    def target_key(self, properties: Properties) -> str:
        return "NetworkInterfaceId" if self.planned_ends(properties)[1] else "InstanceId"

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        """Work out the id directly: `wanted` may change a router, and an import must change nothing."""
        return ImportedState(str(await _link(context.cloud, context.properties)))

    async def wanted(self, context: ReadContext) -> Link:
        link = await _link(context.cloud, context.properties)
        if context.properties["AllocationId"]:
            await _open_vpc(context.cloud, link)
        return link


async def _link(cloud: Cloud, given: Properties) -> Link:
    floating_ip = given["AllocationId"] or await cloud.resolve("neutron.floatingip", given["EIP"])
    if given["AllocationId"] and given["NetworkInterfaceId"]:
        return Link(floating_ip, given["NetworkInterfaceId"])
    return Link(floating_ip, *await floating_links.first_address(cloud, given["InstanceId"]))


async def _open_vpc(cloud: Cloud, link: Link) -> None:
    port = (await cloud.network.get(f"/ports/{segment(link.port)}"))["port"]
    router = await router_of(cloud, port["network_id"])
    if (
        router
        and not gateways.network_of(router)
        and (item := await floating_links.show(cloud, link.floating_ip))
    ):
        await gateways.attach(cloud, router["id"], item["floating_network_id"])
