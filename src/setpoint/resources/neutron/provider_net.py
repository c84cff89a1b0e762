"""OS::Neutron::ProviderNet"""

from collections.abc import Iterable

from setpoint.model.requirements import Extension
from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.values import Properties
from setpoint.resources.neutron import carriers
from setpoint.resources.neutron.net import Net

_AS_NET = ("name", "admin_state_up", "port_security_enabled", "tags", "dns_domain", "tenant_id")


class ProviderNet(Net):
    """A network on a chosen physical network, VLAN or tunnel. It is shared unless the template says not."""

    name = "OS::Neutron::ProviderNet"
    alias_of = Net.name
    extension = "provider"
    administrative = True
    properties = {
        **{key: Net.properties[key] for key in _AS_NET},
        "network_type": Property("string", required=True, updatable=True, constraints=carriers.NETWORK_TYPES),
        "physical_network": Property("string", updatable=True),
        "segmentation_id": Property("string", updatable=True),
        "shared": Property("boolean", default=True, updatable=True),
        "router_external": Property("boolean", default=False, updatable=True),
        "availability_zone_hints": Property(
            "list", updatable=True, requires=Extension("network_availability_zone")
        ),
    }
    attributes = {key: Net.attributes[key] for key in ("status", "subnets", "segments")}
    renamed = {"router_external": "router:external", **{key: f"provider:{key}" for key in carriers.KEYS}}

    def check(self, properties: Properties) -> Iterable[Objection]:
        return carriers.check(properties, without_wire=(*carriers.TUNNELS, "local"))

    def carrier(self, properties: Properties) -> Properties:
        return properties
