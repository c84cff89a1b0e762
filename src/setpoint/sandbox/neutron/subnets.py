"""Subnets: their ranges, gateways and allocation pools."""

from ipaddress import ip_address, ip_network
from itertools import pairwise

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import ROUTER_INTERFACE, Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.addresses import assign, derived_address, is_automatic
from setpoint.sandbox.neutron.collection import (
    IP_VERSION,
    NAMED,
    REFERENCE,
    REQUIRED,
    ROUTES,
    Collection,
    Field,
    admin_only,
    bad_request,
    forbidden,
    invalid,
    many,
)
from setpoint.sandbox.neutron.networks import NETWORKS, SEGMENTS
from setpoint.sandbox.neutron.ports import ROUTER_GATEWAY
from setpoint.sandbox.neutron.subnet_pools import PREFIX_LENGTH, SUBNET_POOLS

IPV6_MODE = Field(checks.one_of("dhcpv6-stateful", "dhcpv6-stateless", "slaac"), None, update=False)
POOL = checks.record({"start": checks.address, "end": checks.address}, ["start", "end"])


class Subnets(Collection):
    key, path, title = "subnet", "/subnets", "Subnet"
    extra_filters = ("router:external", "shared")
    fields = NAMED | {
        "network_id": Field(checks.identifier, REQUIRED, update=False),
        "ip_version": IP_VERSION,
        "cidr": Field(checks.optional(checks.cidr), None, update=False),
        "subnetpool_id": Field(REFERENCE, None, update=False),
        "use_default_subnetpool": Field(checks.boolean, update=False),
        "prefixlen": Field(PREFIX_LENGTH, update=False),
        "gateway_ip": Field(checks.optional(checks.address)),
        "allocation_pools": Field(checks.list_of(POOL)),
        "dns_nameservers": Field(many(checks.address), []),
        "host_routes": Field(ROUTES, []),
        "enable_dhcp": Field(checks.boolean, True),
        "ipv6_ra_mode": IPV6_MODE,
        "ipv6_address_mode": IPV6_MODE,
        "service_types": Field(many(checks.text()), [], admin=True),
        "segment_id": admin_only(REFERENCE, None),
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.subnets

    def visible(self, call: Call, row: Row) -> bool:
        return call.owns(row) or NETWORKS.visible(call, call.cloud.networks[row["network_id"]])

    def reachable(self, call: Call) -> list[Row]:
        return call.cloud.subnets.find_any(
            "network_id", [network["id"] for network in NETWORKS.reachable(call)]
        )

    def derived(self, call: Call, row: Row) -> Row:
        return {"router:external": call.cloud.networks[row["network_id"]]["router:external"]}

    def prepare(self, call: Call, row: Row) -> None:
        if not call.owns(NETWORKS.get(call, row["network_id"])):
            raise forbidden("create_subnet")
        row["cidr"] = _choose_range(call, row)
        span = ip_network(row["cidr"])
        if span.version != row["ip_version"]:
            raise invalid(f"cidr '{span}' does not match the ip_version '{row['ip_version']}'")
        for other in call.cloud.subnets.find("network_id", row["network_id"]):
            if span.overlaps(ip_network(other["cidr"])):
                raise invalid(
                    f"Requested subnet with cidr: {span} overlaps with another subnet of the network"
                )
        row.setdefault("gateway_ip", str(span.network_address + (span.version == 4)))
        if not row.get("allocation_pools"):
            row["allocation_pools"] = _whole_range(row)
        row["revision_number"] = 0
        _validate(call, row)

    def created(self, call: Call, row: Row) -> None:
        cloud = call.cloud
        NETWORKS.touch(cloud, cloud.networks[row["network_id"]])
        for port in cloud.ports.find("network_id", row["network_id"]) if is_automatic(row) else []:
            if port["device_owner"] != ROUTER_INTERFACE:
                held = {"subnet_id": row["id"], "ip_address": derived_address(row, port["mac_address"])}
                cloud.ports.save(port, fixed_ips=[*port["fixed_ips"], held])
        if not is_automatic(row) and cloud.networks[row["network_id"]]["router:external"]:
            _extend_gateways(call, row)

    def change(self, call: Call, row: Row, changes: Row) -> None:
        if changes.get("gateway_ip", row["gateway_ip"]) != row["gateway_ip"]:
            port = call.cloud.ports.first("address", f"{row['id']}/{row['gateway_ip']}")
            if port and port["device_owner"] == ROUTER_INTERFACE:
                message = f"Current gateway ip {row['gateway_ip']} already in use by port {port['id']}."
                raise Refusal(409, message, "GatewayIpInUse")
        _validate(call, row | changes)

    def release(self, call: Call, row: Row) -> None:
        ports = call.cloud.ports
        if ports.first("routes_for" if is_automatic(row) else "subnet_id", row["id"]):
            reason = "One or more ports have an IP allocation from this subnet"
            raise Refusal(
                409, f"Unable to complete operation on subnet {row['id']}: {reason}.", "SubnetInUse"
            )
        for port in ports.find("subnet_id", row["id"]):
            ports.save(port, fixed_ips=[held for held in port["fixed_ips"] if held["subnet_id"] != row["id"]])


def _extend_gateways(call: Call, subnet: Row) -> None:
    """A gateway that has no address of this IP version gets one."""
    cloud = call.cloud
    for port in cloud.ports.find("network_id", subnet["network_id"]):
        joined = [cloud.subnets[held["subnet_id"]] for held in port["fixed_ips"]]
        versions = [each["ip_version"] for each in joined if not is_automatic(each)]
        if (
            port["device_owner"] == ROUTER_GATEWAY
            and len(versions) < 2
            and subnet["ip_version"] not in versions
        ):
            wanted = [*port["fixed_ips"], {"subnet_id": subnet["id"]}]
            cloud.ports.save(port, fixed_ips=assign(cloud, port, wanted))


def _choose_range(call: Call, row: Row) -> str:
    length = row.pop("prefixlen", None)
    if row.pop("use_default_subnetpool", False):
        if (pool := SUBNET_POOLS.default(call, row["ip_version"])) is None:
            raise bad_request("subnets", f"No default subnetpool found for IPv{row['ip_version']}")
        row["subnetpool_id"] = pool["id"]
    if row["subnetpool_id"]:
        return SUBNET_POOLS.allocate(call, SUBNET_POOLS.get(call, row["subnetpool_id"]), row["cidr"], length)
    if not row["cidr"] or length:
        raise bad_request("subnets", "give a cidr and no prefixlen, or else a subnetpool")
    return str(ip_network(row["cidr"], strict=False))


def _usable(subnet: Row) -> tuple[int, int]:
    span = ip_network(subnet["cidr"])
    first, last = int(span.network_address), int(span.broadcast_address)
    return (first, last) if span.num_addresses <= 2 else (first + 1, last - (span.version == 4))


def _whole_range(subnet: Row) -> list[Row]:
    first, last = _usable(subnet)
    gateway = int(ip_address(subnet["gateway_ip"])) if subnet["gateway_ip"] else -1
    spans = [(first, gateway - 1), (gateway + 1, last)] if first <= gateway <= last else [(first, last)]
    family = type(ip_network(subnet["cidr"]).network_address)
    return [{"start": str(family(start)), "end": str(family(end))} for start, end in spans if start <= end]


def _validate(call: Call, subnet: Row) -> None:
    span, gateway = ip_network(subnet["cidr"]), subnet["gateway_ip"]
    named = [gateway, *(value for each in subnet["host_routes"] for value in each.values())]
    if wrong := [each for each in named if each and ip_network(each, strict=False).version != span.version]:
        raise invalid(f"'{wrong[0]}' does not match the ip_version '{span.version}'")
    if subnet["enable_dhcp"] and span.num_addresses <= 2:
        raise invalid("the subnet is too small to have DHCP enabled")
    if span.version == 4 and span.num_addresses > 2 and gateway in (str(span[0]), str(span[-1])):
        raise invalid("Gateway is not valid on subnet")
    if len(subnet["dns_nameservers"]) > 5:
        raise Refusal(400, "A subnet can have at most 5 DNS nameservers.", "DNSNameServersExhausted")
    if len(subnet["host_routes"]) > 20:
        raise Refusal(400, "A subnet can have at most 20 host routes.", "HostRoutesExhausted")
    if (
        subnet["segment_id"]
        and SEGMENTS.get(call, subnet["segment_id"])["network_id"] != subnet["network_id"]
    ):
        raise Refusal(400, "The segment belongs to another network.", "NetworkIdsDontMatch")
    _validate_modes(subnet)
    _validate_pools(subnet)


def _validate_modes(subnet: Row) -> None:
    modes = {subnet["ipv6_ra_mode"], subnet["ipv6_address_mode"]} - {None}
    if modes and (subnet["ip_version"] == 4 or not subnet["enable_dhcp"]):
        raise invalid("ipv6_ra_mode and ipv6_address_mode need ip_version 6 and enable_dhcp")
    if len(modes) > 1:
        raise invalid("ipv6_ra_mode and ipv6_address_mode must be the same if both are set")
    if is_automatic(subnet) and not subnet["cidr"].endswith("/64"):
        raise invalid("addresses made from a MAC address need a prefix of /64")


def _validate_pools(subnet: Row) -> None:
    first, last = _usable(subnet)
    gateway = int(ip_address(subnet["gateway_ip"])) if subnet["gateway_ip"] else -1
    spans = []
    for pool in subnet["allocation_pools"]:
        start, end, label = (
            ip_address(pool["start"]),
            ip_address(pool["end"]),
            f"{pool['start']}-{pool['end']}",
        )
        if {start.version, end.version} != {subnet["ip_version"]} or int(start) > int(end):
            raise Refusal(400, f"The allocation pool {label} is not valid.", "InvalidAllocationPool")
        if int(start) < first or int(end) > last:
            message = f"The allocation pool {label} spans beyond the subnet cidr {subnet['cidr']}."
            raise Refusal(400, message, "OutOfBoundsAllocationPool")
        spans.append((int(start), int(end)))
    if any(later[0] <= earlier[1] for earlier, later in pairwise(sorted(spans))):
        raise Refusal(409, f"The allocation pools of {subnet['cidr']} overlap.", "OverlappingAllocationPools")
    if any(start <= gateway <= end for start, end in spans):
        message = f"Gateway ip {subnet['gateway_ip']} conflicts with an allocation pool."
        raise Refusal(409, message, "GatewayConflictWithAllocationPools")


SUBNETS = Subnets()
