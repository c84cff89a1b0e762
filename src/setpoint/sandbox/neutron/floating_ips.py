"""Floating IPs, which need a router between their network and their port's."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, as_service
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import (
    REFERENCE,
    REQUIRED,
    STANDARD,
    Collection,
    Field,
    bad_request,
)
from setpoint.sandbox.neutron.networks import NETWORKS, dns_domain
from setpoint.sandbox.neutron.ports import FLOATING_IP, PORTS, dns_name
from setpoint.sandbox.neutron.qos import QOS_POLICIES
from setpoint.sandbox.neutron.routers import gateway_port

ADDRESS = checks.optional(checks.address)
PORT_DETAILS = ("name", "network_id", "mac_address", "admin_state_up", "status", "device_id", "device_owner")
FORWARDING = ("id", "protocol", "external_port", "internal_port", "internal_port_id", "internal_ip_address")


class FloatingIps(Collection):
    key, path, title = "floatingip", "/floatingips", "FloatingIP"
    extra_filters = ("router_id",)
    fields = STANDARD | {
        "floating_network_id": Field(checks.identifier, REQUIRED, update=False),
        "subnet_id": Field(REFERENCE, update=False),
        "floating_ip_address": Field(ADDRESS, None, update=False, admin=True),
        "port_id": Field(REFERENCE, None),
        "fixed_ip_address": Field(ADDRESS, None),
        "qos_policy_id": Field(REFERENCE, None),
        "dns_name": Field(dns_name, "", update=False),
        "dns_domain": Field(dns_domain, "", update=False),
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.floating_ips

    def derived(self, call: Call, row: Row) -> Row:
        port = call.cloud.ports.get(row["port_id"])
        forwardings = call.cloud.forwardings.find("_floatingip_id", row["id"])
        return {
            "port_details": port and {name: port[name] for name in PORT_DETAILS},
            "port_forwardings": [{name: each[name] for name in FORWARDING} for each in forwardings],
            "router_id": forwardings[0]["_router_id"] if forwardings else row["router_id"],
        }

    def prepare(self, call: Call, row: Row) -> None:
        cloud, network = call.cloud, NETWORKS.get(call, row["floating_network_id"])
        if not network["router:external"]:
            raise bad_request("floatingip", f"Network {network['id']} is not a valid external network")
        if all(subnet["ip_version"] != 4 for subnet in cloud.subnets.find("network_id", network["id"])):
            raise bad_request("floatingip", f"Network {network['id']} does not contain any IPv4 subnet")
        if bool(row["dns_name"]) != bool(row["dns_domain"]):
            raise bad_request("floatingip", "dns_name and dns_domain must be given together")
        QOS_POLICIES.check_reference(call, row)
        wishes = {"subnet_id": row.pop("subnet_id", None), "ip_address": row["floating_ip_address"]}
        wish = {name: value for name, value in wishes.items() if value}
        fields = {"network_id": network["id"], "device_id": row["id"], "device_owner": FLOATING_IP}
        port = PORTS.create(as_service(cloud, ""), fields | ({"fixed_ips": [wish]} if wish else {}))
        row |= {"floating_ip_address": _ipv4(port)[0]["ip_address"], "status": "DOWN", "revision_number": 0}
        row |= _association(call, row, row)

    def change(self, call: Call, row: Row, changes: Row) -> None:
        QOS_POLICIES.check_reference(call, changes)
        if changes.get("port_id") and call.cloud.forwardings.first("_floatingip_id", row["id"]):
            raise Refusal(
                409, f"Floating IP {row['id']} is used by port forwardings.", "FipInUseByPortForwarding"
            )
        if not changes or changes.keys() & {"port_id", "fixed_ip_address"}:
            changes |= _association(call, row, changes)

    def release(self, call: Call, row: Row) -> None:
        for forwarding in call.cloud.forwardings.find("_floatingip_id", row["id"]):
            call.cloud.forwardings.remove(forwarding)
        for port in call.cloud.ports.find("device_id", row["id"]):
            if port["device_owner"] == FLOATING_IP:
                call.cloud.ports.remove(port)


def _ipv4(port: Row) -> list[Row]:
    return [held for held in port["fixed_ips"] if "." in held["ip_address"]]


def _association(call: Call, floating: Row, given: Row) -> Row:
    address = given.get("fixed_ip_address")
    if not given.get("port_id"):
        if address:
            raise bad_request("floatingip", "fixed_ip_address cannot be specified without a port_id")
        return {"port_id": None, "fixed_ip_address": None, "router_id": None, "_subnet_id": None}
    port = PORTS.get(call, given["port_id"])
    options = [held for held in _ipv4(port) if address in (None, held["ip_address"])]
    if not options:
        raise bad_request(
            "floatingip", f"Port {port['id']} does not have fixed ip {address or 'of version 4'}"
        )
    if len(options) > 1:
        raise bad_request("floatingip", f"Port {port['id']} has multiple fixed IPv4 addresses, so name one")
    subnet_id, address, external = (
        options[0]["subnet_id"],
        options[0]["ip_address"],
        floating["floating_network_id"],
    )
    router_id = router_between(call.cloud, subnet_id, external)
    if router_id is None:
        message = (
            f"External network {external} is not reachable from subnet {subnet_id}.  "
            f"Therefore, cannot associate Port {port['id']} with a Floating IP."
        )
        raise Refusal(404, message, "ExternalGatewayForFloatingIPNotFound")
    for other in call.cloud.floating_ips.find("port_id", port["id"]):
        if other["id"] != floating["id"] and (other["fixed_ip_address"], other["floating_network_id"]) == (
            address,
            external,
        ):
            message = (
                f"Fixed IP {address} of port {port['id']} already has a floating IP on network {external}."
            )
            raise Refusal(409, message, "FloatingIPPortAlreadyAssociated")
    return {
        "port_id": port["id"],
        "fixed_ip_address": address,
        "router_id": router_id,
        "_subnet_id": subnet_id,
    }


def router_between(cloud: Cloud, subnet_id: str, external_id: str) -> str | None:
    for interface in cloud.ports.find("routes_for", subnet_id):
        gateway = gateway_port(cloud, interface["device_id"])
        if gateway and gateway["network_id"] == external_id:
            return str(interface["device_id"])
    return None


FLOATING_IPS = FloatingIps()
