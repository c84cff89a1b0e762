"""Octavia's no-op network driver, except that a VIP is a real port. This runs in Octavia's environment."""

from octavia.network.drivers.neutron.allowed_address_pairs import AllowedAddressPairsDriver
from octavia.network.drivers.noop_driver.driver import NoopNetworkDriver


class Driver(NoopNetworkDriver):
    def allocate_vip(self, load_balancer):
        return AllowedAddressPairsDriver().allocate_vip(load_balancer)

    def deallocate_vip(self, vip):
        if vip.octavia_owned:
            AllowedAddressPairsDriver().delete_port(vip.port_id)
