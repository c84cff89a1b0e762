"""VPN service driver that reports what an agent would, with no tunnel behind it."""

from neutron_vpnaas.services.vpn import service_drivers
from neutron_vpnaas.services.vpn.service_drivers import ipsec_validator


class Driver(service_drivers.VpnDriver):
    def __init__(self, service_plugin):
        super().__init__(service_plugin, ipsec_validator.IpsecVpnValidator(self))

    def create_ipsec_site_connection(self, context, connection):
        # An agent first hears of a service with its first connection. No peer ever answers.
        plugin = self.service_plugin
        plugin.set_vpnservice_status(context, connection["vpnservice_id"], "ACTIVE", True)
        plugin.update_ipsec_site_conn_status(context, connection["id"], "DOWN")

    def _nothing(self, *arguments):
        pass

    create_vpnservice = update_vpnservice = delete_vpnservice = _nothing
    update_ipsec_site_connection = delete_ipsec_site_connection = _nothing
