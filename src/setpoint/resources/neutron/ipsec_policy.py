"""OS::Neutron::IPsecPolicy"""

from setpoint.model.schema import AllowedValues, Property
from setpoint.resources.neutron import vpn
from setpoint.resources.neutron.base import DESCRIPTION, NAME


class IPsecPolicy(vpn.Policy):
    """How the traffic of a VPN connection is encrypted and authenticated."""

    name = "OS::Neutron::IPsecPolicy"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        **vpn.cryptography(updatable=False),
        "transform_protocol": Property(
            "string",
            "The IPsec protocol: `esp` encrypts, while `ah` only authenticates.",
            default="esp",
            constraints=[AllowedValues(["esp", "ah", "ah-esp"])],
        ),
        "encapsulation_mode": Property(
            "string",
            "Whether whole packets are wrapped, or only their payloads.",
            default="tunnel",
            constraints=[AllowedValues(["tunnel", "transport"])],
        ),
    }
    attributes = vpn.shown(properties)
    provides = "neutron.ipsecpolicy"
    path, envelope = "/vpn/ipsecpolicies", "ipsecpolicy"
    frozen = ("IPsecPolicyInUse", "Neutron does not change a policy that a connection uses")
