"""AWS::EC2::EIP."""

from collections.abc import Iterable

from setpoint.model.capabilities import Handover, ImplicitDependencies
from setpoint.model.removals import Link
from setpoint.model.resource_type import Sibling, Siblings
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources import holds
from setpoint.resources.neutron import floating_links
from setpoint.resources.neutron.bare_floating_ip import BareFloatingIP
from setpoint.resources.rest import RELATED


class EIP(BareFloatingIP, Handover, ImplicitDependencies):
    """A floating IP on the cloud's one external network. `Ref` gives its address."""

    name = "AWS::EC2::EIP"
    properties = {
        "Domain": Property(
            "string",
            "Accepted for CloudFormation's sake, and ignored.",
            no_effect="every address is a Neutron floating IP",
            status="deprecated",
            constraints=[AllowedValues(["vpc"])],
        ),
        "InstanceId": Property(
            "string", "The server to which the address leads.", updatable=True, refers_to="nova.server"
        ),
    }
    attributes = {"AllocationId": Attribute("string", "Neutron's id for the floating IP.")}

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

    def links(self, state: State) -> Iterable[Link]:
        if state.physical_id and state.properties.get("InstanceId"):
            yield floating_links.link_of(state.physical_id, state.observed.get("port_id"))

    async def prepare(self, context: Context) -> None:
        holds.record(context)
        await super().prepare(context)

    async def related(self, context: ReadContext, item: Json, wanted: frozenset[str]) -> dict[str, Json]:
        if wanted or not context.properties["InstanceId"]:
            return {}
        ports = item["port_id"] and await context.cloud.network.listing(
            "/ports", "ports", {"id": item["port_id"]}
        )
        return {"server": ports[0]["device_id"] if ports else None}

    async def settle(self, context: Context, item: Json, update: Update | None) -> Json:
        wanted = []
        if server := context.properties["InstanceId"]:
            port, address = await floating_links.first_address(context.cloud, server)
            strays = (
                floating_links.seen_astray(context, context.id)
                if update and update.before["InstanceId"]
                else []
            )
            item = await floating_links.take(context, context.id, port, address, strays)
            wanted = [floating_links.link_of(context.id, port)]
        await floating_links.drop_others(context, wanted, updating=True)
        return await self.fetch(context) if update and not wanted else item

    async def release(self, context: Context, successor: Properties) -> None:
        """A server's address takes only one floating IP."""
        server = context.properties["InstanceId"]
        if server and server == successor["InstanceId"]:
            for link in holds.unwanted(context, "floating_ip"):
                await floating_links.unlink(context.cloud, context.id, link[-1])

    async def reclaim(self, context: Context) -> None:
        await self.settle(context, await self.fetch(context), None)
