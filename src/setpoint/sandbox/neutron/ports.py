"""Ports."""

import re
import secrets
from ipaddress import ip_network

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import ROUTER_INTERFACE, Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron import addresses
from setpoint.sandbox.neutron.collection import (
    NAMED,
    REFERENCE,
    REQUIRED,
    Collection,
    Field,
    admin_only,
    bad_request,
    forbidden,
    is_granted,
    many,
)
from setpoint.sandbox.neutron.networks import LABEL, NETWORKS, dns_domain
from setpoint.sandbox.neutron.qos import QOS_POLICIES
from setpoint.sandbox.neutron.security_groups import SECURITY_GROUPS, default_group

ROUTER_GATEWAY = "network:router_gateway"
FLOATING_IP = "network:floatingip"
DNS_SUFFIX = "sandbox.test."
VNIC_TYPES = (
    *("normal", "direct", "macvtap", "direct-physical", "baremetal", "virtio-forwarder", "smart-nic"),
    *("vdpa", "accelerator-direct", "accelerator-direct-physical", "remote-managed"),
)
FIXED_IPS = checks.list_of(checks.record({"subnet_id": checks.identifier, "ip_address": checks.address}))


def dns_name(value: object) -> str:
    return str(checks.text(pattern=rf"({LABEL}(\.{LABEL})*\.?)?")(value)).lower()


def _mac(value: object) -> str:
    mac = str(checks.text(pattern=r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}")(value)).lower().replace("-", ":")
    if mac in ("00:00:00:00:00:00", "ff:ff:ff:ff:ff:ff"):
        raise ValueError(f"'{value}' is not a valid MAC address")
    return mac


def _address_or_range(value: object) -> object:
    ip_network(checks.text()(value), strict=False)
    return value


PAIR = checks.record({"ip_address": _address_or_range, "mac_address": _mac}, closed=True)
OPTION = checks.record(
    {
        "opt_name": checks.text(64, 1),
        "opt_value": checks.optional(checks.text()),
        "ip_version": checks.integer(),
    },
    ["opt_name", "opt_value"],
)


class Ports(Collection):
    key, path, title = "port", "/ports", "Port"
    extra_filters = ("ip_allocation",)
    fields = NAMED | {
        "network_id": Field(checks.identifier, REQUIRED, update=False),
        "admin_state_up": Field(checks.boolean, True),
        "mac_address": Field(_mac),
        "fixed_ips": Field(FIXED_IPS),
        "device_id": Field(checks.text(), ""),
        "device_owner": Field(checks.text(), ""),
        "security_groups": Field(many(checks.identifier, unique=False)),
        "port_security_enabled": Field(checks.boolean),
        "allowed_address_pairs": Field(many(PAIR, unique=False), []),
        "extra_dhcp_opts": Field(many(OPTION), []),
        "qos_policy_id": Field(REFERENCE, None),
        "dns_name": Field(dns_name, ""),
        "dns_domain": Field(dns_domain, ""),
        "binding:vnic_type": Field(checks.one_of(*VNIC_TYPES), "normal"),
        "binding:host_id": admin_only(checks.optional(checks.text()), ""),
        "binding:profile": admin_only(checks.optional(checks.record({}, closed=False)), {}),
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.ports

    def visible(self, call: Call, row: Row) -> bool:
        return call.owns(row) or call.owns(call.cloud.networks[row["network_id"]])

    def reachable(self, call: Call) -> list[Row]:
        networks = [network["id"] for network in call.cloud.networks.find("project_id", call.project_id)]
        return super().reachable(call) + call.cloud.ports.find_any("network_id", networks)

    def derived(self, call: Call, row: Row) -> Row:
        assignment = []
        for held in row["fixed_ips"]:
            name = row["dns_name"] or "host-" + re.sub("[.:]", "-", held["ip_address"])
            fqdn = name if name.endswith(".") else f"{name}.{DNS_SUFFIX}"
            assignment.append(
                {"ip_address": held["ip_address"], "hostname": name.split(".")[0], "fqdn": fqdn}
            )
        policy = call.cloud.networks[row["network_id"]]["qos_policy_id"]
        shown = {"dns_assignment": assignment, "qos_network_policy_id": policy}
        trunk = call.cloud.trunks.first("member", row["id"])
        if trunk and trunk["port_id"] == row["id"]:
            shown["trunk_details"] = {"trunk_id": trunk["id"], "sub_ports": trunk["sub_ports"]}
        return shown

    def prepare(self, call: Call, row: Row) -> None:
        cloud, network = call.cloud, NETWORKS.get(call, row["network_id"])
        if not call.owns(network) and not network["shared"] and not is_granted(call, network):
            raise forbidden("create_port")
        _check_rights(call, network, row, "create")
        QOS_POLICIES.check_reference(call, row)
        internal = row["device_owner"].startswith("network:")
        row.setdefault("port_security_enabled", network["port_security_enabled"] and not internal)
        _check_mac(cloud, row, row.setdefault("mac_address", _new_mac(cloud)))
        wanted = row.pop("fixed_ips", None)
        row["fixed_ips"] = addresses.assign(cloud, row, wanted)
        row["ip_allocation"] = "none" if wanted == [] else "immediate"
        if "security_groups" not in row:
            secured = row["port_security_enabled"] and not internal
            row["security_groups"] = [default_group(cloud, row["project_id"])["id"]] if secured else []
        row["extra_dhcp_opts"] = _merged_options([], row["extra_dhcp_opts"])
        row["status"] = _status(row)
        _complete_security(call, row, row)

    def change(self, call: Call, row: Row, changes: Row) -> None:
        cloud = call.cloud
        _check_rights(call, cloud.networks[row["network_id"]], changes, "update")
        QOS_POLICIES.check_reference(call, changes)
        if "mac_address" in changes:
            if not call.admin:
                raise forbidden("update_port:mac_address")
            _check_mac(cloud, row, changes["mac_address"])
        if row["binding:host_id"] and changes.get("binding:vnic_type") not in (
            None,
            row["binding:vnic_type"],
        ):
            raise Refusal(409, f"Port {row['id']} is bound, so its vnic_type cannot change.", "PortInUse")
        if "fixed_ips" in changes:
            changes["fixed_ips"] = _readdress(cloud, row, changes["fixed_ips"])
            _drop_forwardings(cloud, row, keeping=changes["fixed_ips"])
        if "extra_dhcp_opts" in changes:
            changes["extra_dhcp_opts"] = _merged_options(row["extra_dhcp_opts"], changes["extra_dhcp_opts"])
        if changes.keys() & {"binding:host_id", "admin_state_up"}:
            changes["status"] = _status(row | changes)
        _complete_security(call, row | changes, changes)

    def release(self, call: Call, row: Row) -> None:
        cloud = call.cloud
        if row["device_owner"].startswith(("compute:", "baremetal:", "manila:")) and not call.admin:
            raise forbidden("delete_port")
        holders = {
            ROUTER_INTERFACE: cloud.routers,
            ROUTER_GATEWAY: cloud.routers,
            FLOATING_IP: cloud.floating_ips,
        }
        holder = holders.get(row["device_owner"])
        if holder and holder.get(row["device_id"]) and row["fixed_ips"]:
            message = (
                f"Port {row['id']} cannot be deleted directly: it has device owner {row['device_owner']}."
            )
            raise Refusal(409, message, "ServicePortInUse")
        if trunk := cloud.trunks.first("member", row["id"]):
            kind = "PortInUseAsTrunkParent" if trunk["port_id"] == row["id"] else "PortInUseAsSubPort"
            raise Refusal(409, f"Port {row['id']} is currently a part of trunk {trunk['id']}.", kind)
        _drop_forwardings(cloud, row, keeping=[])
        for floating in cloud.floating_ips.find("port_id", row["id"]):
            cloud.floating_ips.save(floating, port_id=None, fixed_ip_address=None, router_id=None)


def _drop_forwardings(cloud: Cloud, port: Row, keeping: list[Row]) -> None:
    for forwarding in cloud.forwardings.find("internal_port_id", port["id"]):
        if all(held["ip_address"] != forwarding["internal_ip_address"] for held in keeping):
            cloud.forwardings.remove(forwarding)


def _status(port: Row) -> str:
    return "ACTIVE" if port["binding:host_id"] and port["admin_state_up"] else "DOWN"


def _readdress(cloud: Cloud, port: Row, wanted: list[Row]) -> list[Row]:
    floating = cloud.floating_ips.first("port_id", port["id"])
    if floating and floating["fixed_ip_address"] not in (wish.get("ip_address") for wish in wanted):
        reason = "because its original fixed_ip has been associated to a floating ip"
        raise bad_request("port", f"Cannot update the fixed_ips of the port {port['id']}, {reason}")
    result = addresses.assign(cloud, port, wanted)
    for held in port["fixed_ips"]:
        if held not in result and addresses.is_automatic(cloud.subnets[held["subnet_id"]]):
            result.append(held)
    if port["device_owner"] == ROUTER_INTERFACE and result != port["fixed_ips"]:
        raise bad_request("port", "the addresses of a router's port cannot be changed")
    return result


def _check_rights(call: Call, network: Row, given: Row, action: str) -> None:
    """Some fields are for the owner of the network."""
    if call.owns(network):
        return
    reserved = {
        "mac_address": "mac_address" in given,
        "port_security_enabled": "port_security_enabled" in given,
        "allowed_address_pairs": given.get("allowed_address_pairs"),
        "fixed_ips:ip_address": any("ip_address" in wish for wish in given.get("fixed_ips", [])),
        "device_owner": given.get("device_owner", "").startswith("network:"),
    }
    for name, used in reserved.items():
        if used:
            raise forbidden(f"{action}_port:{name}")


def _new_mac(cloud: Cloud) -> str:
    while cloud.ports.count("mac_address", mac := "fa:16:3e:" + secrets.token_bytes(3).hex(":")):
        pass
    return mac


def _check_mac(cloud: Cloud, port: Row, mac: str) -> None:
    for other in cloud.ports.find("mac_address", mac):
        if other["network_id"] == port["network_id"] and other["id"] != port["id"]:
            raise Refusal(
                409, f"The mac address {mac} is in use on network {port['network_id']}.", "MacAddressInUse"
            )


def _merged_options(old: list[Row], new: list[Row]) -> list[Row]:
    options = {(each["opt_name"], each.get("ip_version", 4)): {"ip_version": 4} | each for each in old + new}
    return [each for each in options.values() if each["opt_value"] is not None]


def _complete_security(call: Call, port: Row, given: Row) -> None:
    if "security_groups" in given:
        given["security_groups"] = sorted(set(given["security_groups"]))
        if len({SECURITY_GROUPS.get(call, id)["stateful"] for id in given["security_groups"]}) > 1:
            raise Refusal(409, "A port cannot mix stateful and stateless groups.", "SecurityGroupConflict")
    if "allowed_address_pairs" in given:
        given["allowed_address_pairs"] = _pairs(port)
    if port["port_security_enabled"]:
        return
    if port["allowed_address_pairs"]:
        message = "Port Security must be enabled in order to have allowed address pairs on a port."
        raise Refusal(409, message, "AddressPairAndPortSecurityRequired")
    if given.get("security_groups"):
        message = "Port security must be enabled in order to use security groups."
        raise Refusal(400, message, "PortSecurityAndIPRequiredForSecurityGroups")
    if port["security_groups"]:
        message = "Port security cannot be disabled while the port has a security group."
        raise Refusal(409, message, "PortSecurityPortHasSecurityGroup")


def _pairs(port: Row) -> list[Row]:
    pairs = [{"mac_address": port["mac_address"]} | pair for pair in port["allowed_address_pairs"]]
    if any("ip_address" not in pair for pair in pairs):
        raise Refusal(400, "An allowed address pair needs an ip_address.", "AllowedAddressPairsMissingIP")
    if len({(pair["mac_address"], pair["ip_address"]) for pair in pairs}) < len(pairs):
        raise Refusal(400, "The request repeats an address pair.", "DuplicateAddressPairInRequest")
    if len(pairs) > 10:
        raise Refusal(400, "A port can have at most 10 allowed address pairs.", "AllowedAddressPairExhausted")
    return pairs


PORTS = Ports()
