"""OS::Neutron::IKEPolicy"""

from setpoint.model.schema import AllowedValues, Property
from setpoint.resources.neutron import vpn
from setpoint.resources.neutron.base import DESCRIPTION, NAME


class IKEPolicy(vpn.Policy):
    """How the two ends of a VPN connection authenticate each other and agree on keys."""

    name = "OS::Neutron::IKEPolicy"
    properties = {
        "name": NAME,
        "description": DESCRIPTION,
        **vpn.cryptography(updatable=True),
        "ike_version": Property(
            "string",
            "The version of the key exchange protocol.",
            default="v1",
            updatable=True,
            constraints=[AllowedValues(["v1", "v2"])],
        ),
        "phase1_negotiation_mode": Property(
            "string",
            "The mode of the first exchange in version 1.",
            default="main",
            constraints=[AllowedValues(["main"])],
        ),
    }
    attributes = vpn.shown(properties)
    provides = "neutron.ikepolicy"
    path, envelope = "/vpn/ikepolicies", "ikepolicy"
    frozen = ("IKEPolicyInUse", "Neutron does not change a policy that a connection uses")
