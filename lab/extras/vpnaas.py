"""Neutron's VPN service."""

from lab.extras.neutron_plugin import NeutronAddOn


class VPNaaS(NeutronAddOn):
    name, project, version = "vpnaas", "neutron-vpnaas", "29.0.0"
    tables = "^(vpn|ipsec|ikepolicies|providerresourceassociations)"
