"""OS::Nova::FloatingIP"""

from setpoint.model.schema import Attribute, Property
from setpoint.model.steps import State
from setpoint.model.values import Value
from setpoint.resources.neutron.bare_floating_ip import BareFloatingIP

_FIELDS = {"pool": "floating_network_id", "ip": "floating_ip_address"}


class FloatingIP(BareFloatingIP):
    """A Neutron floating IP. `pool` names its network, and is needed where there are several."""

    name = "OS::Nova::FloatingIP"
    status = "hidden"
    properties = {
        "pool": Property(
            "string", "The external network, needed if the cloud has several.", refers_to="neutron.network"
        )
    }
    attributes = {
        "pool": Attribute("string", "The id of its external network."),
        "ip": Attribute("string", "The external address itself."),
    }

    def attribute(self, state: State, name: str) -> Value:
        return super().attribute(state, _FIELDS.get(name, name))
