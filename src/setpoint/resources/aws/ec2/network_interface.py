"""AWS::EC2::NetworkInterface."""

from collections.abc import Iterable, Sequence

from setpoint.model.removals import Allocation
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.aws.ec2.vpc import TAGS
from setpoint.resources.neutron import automatic_addresses, handover
from setpoint.resources.neutron.port import Port
from setpoint.resources.rest_fields import canonical
from setpoint.resources.rest_requests import segment


class NetworkInterface(Port):
    """A port on one subnet."""

    name = "AWS::EC2::NetworkInterface"
    alias_of = Port.name
    properties = {
        "Description": Property("string", "A note on the interface."),
        "GroupSet": Port.properties["security_groups"],
        "PrivateIpAddress": Property(
            "string", "The address to take on the subnet; otherwise Neutron picks one."
        ),
        "SourceDestCheck": Property("boolean", implemented=False),
        "SubnetId": Property(
            "string", "The subnet on which the port is made.", required=True, refers_to="neutron.subnet"
        ),
        "Tags": TAGS,
    }
    attributes = {"PrivateIpAddress": Attribute("string", "The address that the port has.")}
    renamed = {"Description": "description", "GroupSet": "security_groups"}
    not_fields = frozenset(properties.keys() - renamed.keys())

    def check(self, properties: Properties) -> Iterable[Objection]:
        return ()

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        place = {"subnet_id": properties["SubnetId"], "ip_address": properties["PrivateIpAddress"]}
        fixed_ips = [{field: value for field, value in place.items() if value}]
        return {**super().body(state, properties), "name": state.physical_name, "fixed_ips": fixed_ips}

    def attribute(self, state: State, name: str) -> Value:
        if name == "PrivateIpAddress":
            held = automatic_addresses.chosen(
                state.observed.get("fixed_ips", []), [{"subnet_id": state.properties["SubnetId"]}]
            )
            return next((entry["ip_address"] for entry in held), None)
        return super().attribute(state, name)

    async def post(self, context: Context, body: Json) -> str:
        return await super().post(context, await _on_its_network(context, body))

    async def allocations(self, context: ReadContext) -> Sequence[Allocation]:
        subnet, address = context.properties["SubnetId"], context.properties["PrivateIpAddress"]
        if canonical(address) in handover.addresses(context.observed.get("fixed_ips")):
            return ()
        return await handover.allocations(context, None, subnet, address)

    async def release(self, context: Context, successor: Properties) -> None:
        await handover.release_addresses(
            context, await _on_its_network(context, self.body(context, successor))
        )


async def _on_its_network(context: Context, body: Json) -> Json:
    answer = await context.cloud.network.get(f"/subnets/{segment(body['fixed_ips'][0]['subnet_id'])}")
    return {**body, "network_id": answer["subnet"]["network_id"]}
