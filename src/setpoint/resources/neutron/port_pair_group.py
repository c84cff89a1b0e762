"""OS::Neutron::PortPairGroup"""

from setpoint.model.schema import Property
from setpoint.model.steps import State
from setpoint.model.values import Properties
from setpoint.resources.neutron.base import DESCRIPTION, NAME
from setpoint.resources.neutron.sfc import ChainPart, may_share


class PortPairGroup(ChainPart):
    """One hop of a port chain: the like service functions among which traffic is shared."""

    name = "OS::Neutron::PortPairGroup"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        "port_pairs": Property(
            "list",
            "Its port pairs, which no other group may have.",
            required=True,
            updatable=True,
            items=Property("string", refers_to="neutron.port_pair"),
        ),
    }
    provides, listed_in = "neutron.port_pair_group", "port_chain"
    path, envelope = "/sfc/port_pair_groups", "port_pair_group"

    def delete_first(self, old: State, properties: Properties) -> bool:
        return may_share(old.properties["port_pairs"], properties["port_pairs"])
