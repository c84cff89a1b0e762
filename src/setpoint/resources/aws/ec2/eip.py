"""AWS::EC2::EIP."""

from collections.abc import Iterable

from setpoint.model.resource_type import Sibling, Siblings
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.neutron import floating_links
from setpoint.resources.neutron.bare_floating_ip import BareFloatingIP
from setpoint.resources.rest import RELATED


class EIP(BareFloatingIP):
    """A floating IP on the cloud's one external network. `Ref` gives its address."""

    name = "AWS::EC2::EIP"
    properties = {
        "Domain": Property("string", status="deprecated", constraints=[AllowedValues(["vpc"])]),
        "InstanceId": Property("string", updatable=True, refers_to="nova.server"),
    }
    attributes = {"AllocationId": Attribute("string")}

    def implicit_edges(self, me: Sibling, siblings: Siblings) -> Iterable[Sibling]:
        return floating_links.routes_to(None, siblings) if me.properties.get("InstanceId") else ()

    def reference(self, state: State) -> Value:
        return state.observed.get("floating_ip_address")

    def attribute(self, state: State, name: str) -> Value:
        return state.physical_id if name == "AllocationId" else super().attribute(state, name)

    def live_properties(self, state: State) -> Properties:
        wanted = state.properties["InstanceId"]
        live = state.observed.get(RELATED, {}).get("server", wanted)
        return {} if live == wanted else {"InstanceId": live}

    async def related(self, context: Context, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if wanted or not context.properties["InstanceId"]:
            return {}
        ports = item["port_id"] and await context.cloud.network.listing(
            "/ports", "ports", {"id": item["port_id"]}
        )
        return {"server": ports[0]["device_id"] if ports else None}

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        if server := context.properties["InstanceId"]:
            target = await floating_links.first_address(context.cloud, server)
            return await floating_links.link(context.cloud, context.id, *target)
        return await self.put(context, {"port_id": None}) if update and item["port_id"] else item

    async def release(self, context: Context, successor: Properties) -> None:
        """A server's address takes only one floating IP."""
        server = context.properties["InstanceId"]
        if server and server == successor["InstanceId"] and await self.fetch_or_none(context):
            await self.put(context, {"port_id": None})

    async def reclaim(self, context: Context) -> None:
        await self.settle(context, await self.fetch(context), None)
