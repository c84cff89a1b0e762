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
        "network_type": Property(
            "string",
            "How the traffic is carried, such as `flat` or `vlan`.",
            required=True,
            updatable=True,
            constraints=carriers.NETWORK_TYPES,
        ),
        "physical_network": Property(
            "string", "The site's name for the wiring that a flat or VLAN network uses.", updatable=True
        ),
        "segmentation_id": Property("string", "The VLAN tag or tunnel id.", updatable=True),
        "shared": Property(
            "boolean", "Whether every project may put ports on it.", default=True, updatable=True
        ),
        "router_external": Property(
            "boolean", "Whether it can have router gateways and floating IPs.", default=False, updatable=True
        ),
        "availability_zone_hints": Property(
            "list",
            "The zones in which its DHCP servers should run.",
            updatable=True,
            requires=Extension("network_availability_zone"),
        ),
    }
    attributes = {key: Net.attributes[key] for key in ("status", "subnets", "segments")}
    renamed = {"router_external": "router:external", **{key: f"provider:{key}" for key in carriers.KEYS}}

    def check(self, properties: Properties) -> Iterable[Objection]:
        return carriers.check(properties, without_wire=(*carriers.TUNNELS, "local"))

    def carrier(self, properties: Properties) -> Properties:
        return properties
