"""Single ports of a floating IP that lead to internal addresses."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import (
    HISTORY,
    OWNERSHIP,
    REQUIRED,
    STANDARD,
    Collection,
    Field,
    bad_request,
)
from setpoint.sandbox.neutron.floating_ips import router_between
from setpoint.sandbox.neutron.ports import PORTS

NUMBER = Field(checks.integer(1, 65535), REQUIRED)
SIDES = {
    "external": ("protocol", "_floatingip_id", "external_port"),
    "internal": ("protocol", "internal_port_id", "internal_ip_address", "internal_port"),
}


class PortForwardings(Collection):
    key, path, title = "port_forwarding", "/port_forwardings", "PortForwarding"
    without = HISTORY + OWNERSHIP
    fields = STANDARD | {
        "protocol": Field(checks.one_of("tcp", "udp", "icmp", "icmp6", "sctp", "dccp"), REQUIRED),
        "external_port": NUMBER,
        "internal_port": NUMBER,
        "internal_port_id": Field(checks.identifier, REQUIRED),
        "internal_ip_address": Field(checks.address, REQUIRED),
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.forwardings

    def prepare(self, call: Call, row: Row) -> None:
        row |= self._route(call, row)

    def change(self, call: Call, row: Row, changes: Row) -> None:
        changes |= self._route(call, row | changes)

    def _route(self, call: Call, row: Row) -> Row:
        cloud, address = call.cloud, row["internal_ip_address"]
        floating, port = cloud.floating_ips[row["_floatingip_id"]], PORTS.get(call, row["internal_port_id"])
        for side, names in SIDES.items():
            for other in cloud.forwardings.find(names[1], row[names[1]]):
                if other["id"] != row["id"] and all(other[name] == row[name] for name in names):
                    raise bad_request(self.key, f"There is a port collision with the {side}_port_range")
        if cloud.floating_ips.first("port_id", port["id"]):
            raise Refusal(409, f"Port {port['id']} has a floating IP.", "PortHasBindingFloatingIP")
        if floating["port_id"]:
            raise Refusal(
                409, f"Floating IP {floating['id']} is associated.", "FloatingIPPortAlreadyAssociated"
            )
        subnet_id = next(
            (held["subnet_id"] for held in port["fixed_ips"] if held["ip_address"] == address), None
        )
        if subnet_id is None:
            raise bad_request(self.key, f"{address} is not an address of port {port['id']}")
        external = floating["floating_network_id"]
        if (router_id := router_between(cloud, subnet_id, external)) is None:
            raise bad_request(
                self.key, f"External network {external} is not reachable from subnet {subnet_id}"
            )
        return {"_router_id": router_id, "_subnet_id": subnet_id}


PORT_FORWARDINGS = PortForwardings()
