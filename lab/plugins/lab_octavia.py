"""Octavia's no-op network driver, except that a VIP is a real port. This runs in Octavia's environment."""

from octavia.db import api, repositories
from octavia.network.data_models import FixedIP, Interface
from octavia.network.drivers.neutron.allowed_address_pairs import AllowedAddressPairsDriver
from octavia.network.drivers.noop_driver.driver import NoopNetworkDriver


class Driver(NoopNetworkDriver):
    def allocate_vip(self, load_balancer):
        return AllowedAddressPairsDriver().allocate_vip(load_balancer)

    def get_plugged_networks(self, compute_id):
        """The no-op driver forgets the VIP's, and then cannot delete a member that has a subnet."""
        with (session := api.get_session()).begin():
            vip = repositories.AmphoraRepository().get(session, compute_id=compute_id).load_balancer.vip
        addresses = [FixedIP(subnet_id=vip.subnet_id, ip_address=vip.ip_address)]
        own = Interface(network_id=vip.network_id, port_id=vip.port_id, fixed_ips=addresses)
        return [*super().get_plugged_networks(compute_id), own]

    def deallocate_vip(self, vip):
        if vip.octavia_owned:
            AllowedAddressPairsDriver().delete_port(vip.port_id)
