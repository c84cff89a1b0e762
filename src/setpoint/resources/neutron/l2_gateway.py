"""OS::Neutron::L2Gateway"""

from collections.abc import Sequence

from setpoint.model.capabilities import Naming
from setpoint.model.removals import Usage
from setpoint.model.resource_type import Effect
from setpoint.model.schema import Property
from setpoint.model.steps import Context, ReadContext
from setpoint.model.values import Json, Properties, Value, is_known
from setpoint.resources.neutron.base import NeutronType
from setpoint.resources.neutron.cascades import l2_gateway_connections
from setpoint.resources.rest_finders import AmongNewcomers

_INTERFACE = {
    "name": Property("string", "The switch's name for the interface.", required=True),
    "segmentation_id": Property("list", "Its VLANs. If left out, each connection gives one."),
}
_DEVICE = {
    "device_name": Property("string", "The name of the switch.", required=True),
    "interfaces": Property(
        "list",
        "Its interfaces that are bridged.",
        required=True,
        items=Property("map", properties=_INTERFACE),
    ),
}


class L2Gateway(NeutronType, Naming):
    """Interfaces of physical switches, to which networks can be bridged."""

    name = "OS::Neutron::L2Gateway"
    extension, administrative = "l2-gateway", True
    properties = {
        "name": Property("string", "Its name in Neutron.", required=True, updatable=True),
        "devices": Property(
            "list",
            "The switches. Adding or removing one replaces the gateway.",
            required=True,
            updatable=True,
            items=Property("map", properties=_DEVICE),
        ),
    }
    provides, carries_traffic = "neutron.l2_gateway", True
    path, envelope = "/l2-gateways", "l2_gateway"
    finder = AmongNewcomers("name")

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        """An update changes only the interfaces of its devices, and not whether they have VLANs."""
        if key == "devices" and not (is_known(after[key]) and _outline(before[key]) == _outline(after[key])):
            return Effect.REPLACE
        return super().effect(key, before, after)

    async def put(self, context: Context, body: Json) -> Json:
        """Neutron drops a name that comes with devices."""
        for field, value in body.items():
            await super().put(context, {field: value})
        return await self.fetch(context)

    async def usages(self, context: ReadContext) -> Sequence[Usage]:
        found = await l2_gateway_connections(context.cloud, l2_gateway_id=context.id)
        return [Usage(str(each), (each.id,)) for each in found]

    async def holders(self, context: Context) -> Sequence[str]:
        return [usage.description for usage in await self.usages(context)]


def _outline(devices: Value) -> dict[str, bool]:
    """For each device, whether its interfaces have VLANs."""
    return {
        device["device_name"]: any(each.get("segmentation_id") for each in device["interfaces"])
        for device in devices
    }
