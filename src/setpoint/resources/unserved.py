"""The types of Heat's whose API no release from Train on serves. They are valid, but cannot be planned."""

from collections.abc import Iterable

from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.values import Properties

_FIREWALL = "It needs version 1 of Neutron's firewall API, which no release from Train on has."
REASONS = {
    **{f"OS::Neutron::{name}": _FIREWALL for name in ("Firewall", "FirewallPolicy", "FirewallRule")},
    "OS::Neutron::NetworkGateway": (
        "It needs the network gateways of VMware's NSX plug-in, which no release from Train on has."
    ),
}


def unserved(type_name: str) -> type[ResourceType]:
    class Unserved(ResourceType):
        """No supported release of OpenStack serves this type, so a plan refuses it."""

        name, status, accepts_anything = type_name, "unsupported", True

        def unsupported(self, properties: Properties, update_policy: Properties) -> Iterable[Objection]:
            yield Objection(f"{type_name} cannot be made. {REASONS[type_name]}")

    return Unserved
