"""OS::Nova::FloatingIPAssociation"""

from setpoint.model.capabilities import Naming
from setpoint.model.schema import Property
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources.neutron import floating_ip_association as neutron
from setpoint.resources.neutron.floating_links import first_address


class FloatingIPAssociation(neutron.FloatingIPAssociation, Naming):
    """Makes a floating IP lead to a server's first interface."""

    name = "OS::Nova::FloatingIPAssociation"
    alias_of = neutron.FloatingIPAssociation.name
    status = "hidden"
    properties = {
        "server_id": Property(
            "string",
            "The server to which the address is to lead.",
            required=True,
            updatable=True,
            refers_to="nova.server",
        ),
        "floating_ip": Property(
            "string", "Which floating IP, by id and not by address.", required=True, updatable=True
        ),
    }

    def reference(self, state: State) -> Value:
        return state.physical_name

    def planned_ends(self, properties: Properties) -> tuple[Json, Json]:
        return properties.get("floating_ip"), None

    def target_key(self, properties: Properties) -> str:
        return "server_id"

    async def wanted(self, context: ReadContext) -> neutron.Link:
        target = await first_address(context.cloud, context.properties["server_id"])
        return neutron.Link(context.properties["floating_ip"], *target)
