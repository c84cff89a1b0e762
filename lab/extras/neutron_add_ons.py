"""Neutron's plug-ins that are packages of their own."""

from lab.extras.neutron_plugin import NeutronAddOn


class L2Gateway(NeutronAddOn):
    name, project, version = "l2-gateway", "networking-l2gw", "22.0.0"
    tables = "^l2gateway"


class ServiceChaining(NeutronAddOn):
    name, project, version = "sfc", "networking-sfc", "23.0.0"
    tables = "^sfc_"


class TapAsAService(NeutronAddOn):
    name, project, version = "taas", "tap-as-a-service", "18.0.0"
    tables = "^tap_"


class VPNaaS(NeutronAddOn):
    name, project, version = "vpnaas", "neutron-vpnaas", "29.0.0"
    tables = "^(vpn|ipsec|ikepolicies|providerresourceassociations)"
