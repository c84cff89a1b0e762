"""AWS::EC2::Subnet."""

from collections.abc import Sequence

from setpoint.model.capabilities import ImplicitDependencies, Naming
from setpoint.model.cloud import Cloud
from setpoint.model.removals import Usage
from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.aws.ec2.vpc import TAGS, VPC_ID, router_of
from setpoint.resources.neutron import subnet as neutron
from setpoint.resources.neutron.base import NeutronType
from setpoint.resources.neutron.router_interface import Interface
from setpoint.resources.rest_fields import may_equal

_NEUTRON_TYPE = neutron.Subnet()


class Subnet(NeutronType, ImplicitDependencies, Naming):
    """A subnet that is joined to its VPC's router. As in Heat, `AvailabilityZone` is only an attribute."""

    name = "AWS::EC2::Subnet"
    alias_of = _NEUTRON_TYPE.name
    properties = {
        "AvailabilityZone": Property(
            "string",
            "Only passed on to the attribute of this name.",
            no_effect="a Neutron subnet has no zone, so it is only an attribute",
        ),
        "CidrBlock": Property("string", "The subnet's IPv4 range, such as `10.0.0.0/24`.", required=True),
        "VpcId": VPC_ID,
        "Tags": TAGS,
    }
    attributes = {"AvailabilityZone": Attribute("string", "Whatever the property of this name was given.")}
    completes = "VpcId"
    path, envelope, quota = _NEUTRON_TYPE.path, _NEUTRON_TYPE.envelope, _NEUTRON_TYPE.quota
    carries_traffic = True

    def body(self, state: State, properties: Properties) -> dict[str, Json]:
        place = {"network_id": properties["VpcId"], "cidr": properties["CidrBlock"]}
        return {"name": state.physical_name, "ip_version": 4, **place}

    def delete_first(self, old: State, properties: Properties) -> bool:
        same_vpc = may_equal(old.properties["VpcId"], properties["VpcId"])
        return same_vpc and neutron.may_overlap(old.observed.get("cidr"), properties["CidrBlock"])

    def attribute(self, state: State, name: str) -> Value:
        return state.properties[name] if name == "AvailabilityZone" else super().attribute(state, name)

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        if not context.made:
            await join_vpc(context.cloud, context.id)
        return item

    async def holders(self, context: Context) -> Sequence[str]:
        return await _NEUTRON_TYPE.holders(context)

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        """A Neutron subnet's usages, less the interface on the VPC's router, which `delete` removes."""
        own = str(await _default_interface(context.cloud, context.id))
        return [usage for usage in await _NEUTRON_TYPE.usages(context) if own not in usage.ids]

    async def delete(self, context: Context) -> None:
        if context.physical_id is not None:
            await leave_vpc(context.cloud, context.id)
        await super().delete(context)


async def join_vpc(cloud: Cloud, subnet: str) -> None:
    interface = await _default_interface(cloud, subnet)
    if interface and not await interface.port(cloud):
        await interface.add(cloud)


async def leave_vpc(cloud: Cloud, subnet: str) -> None:
    interface = await _default_interface(cloud, subnet)
    if interface and await interface.port(cloud):
        await interface.remove(cloud)


async def _default_interface(cloud: Cloud, subnet: str) -> Interface | None:
    answer = await cloud.network.get_or_none(_NEUTRON_TYPE.url(subnet))
    router = answer and await router_of(cloud, answer["subnet"]["network_id"])
    return Interface(router["id"], "subnet_id", subnet) if router else None
