"""Gives ports their IP addresses."""

from collections.abc import Iterator
from ipaddress import ip_address, ip_network
from itertools import chain

from setpoint.sandbox.core.api import Refusal
from setpoint.sandbox.core.cloud import ROUTER_INTERFACE, Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.neutron.collection import invalid


def is_automatic(subnet: Row) -> bool:
    """Whether every port gets an address in this subnet, made from its MAC address."""
    return bool({subnet["ipv6_ra_mode"], subnet["ipv6_address_mode"]} & {"slaac", "dhcpv6-stateless"})


def derived_address(subnet: Row, mac: str) -> str:
    digits = mac.replace(":", "")
    eui64 = int(f"{digits[:6]}fffe{digits[6:]}", 16) ^ (1 << 57)
    return str(ip_network(subnet["cidr"]).network_address + eui64)


def assign(cloud: Cloud, port: Row, wanted: list[Row] | None) -> list[Row]:
    """The port's new `fixed_ips`. With no wish it gets one address of each IP version on the network."""
    subnets = cloud.subnets.find("network_id", port["network_id"])
    held: list[Row] = []
    if wanted is None:
        for version in (4, 6):
            if options := [
                each for each in subnets if each["ip_version"] == version and not is_automatic(each)
            ]:
                held.append(_allocate(cloud, options, held))
    else:
        # Exact wishes come first, so that an open one cannot take their address.
        for wish in sorted(wanted, key=lambda wish: "ip_address" not in wish):
            held.append(_grant(cloud, port, _subnet_for(cloud, subnets, wish), wish.get("ip_address"), held))
    is_new = "fixed_ips" not in port
    if is_new and port["device_owner"] != ROUTER_INTERFACE:
        others = [each for each in subnets if all(entry["subnet_id"] != each["id"] for entry in held)]
        held += [_grant(cloud, port, subnet, None, held) for subnet in others if is_automatic(subnet)]
    return sorted(held, key=lambda each: (each["ip_address"], each["subnet_id"]))


def _subnet_for(cloud: Cloud, subnets: list[Row], wish: Row) -> Row:
    if id := wish.get("subnet_id"):
        if (subnet := cloud.subnets.get(id)) is None:
            raise Refusal(404, f"Subnet {id} could not be found.", "SubnetNotFound")
        if all(each["id"] != id for each in subnets):
            raise invalid(f"the fixed_ips name subnet {id}, which is on another network")
        return subnet
    if "ip_address" not in wish:
        raise invalid("IP allocation requires subnet_id or ip_address")
    for subnet in subnets:
        if _fits(subnet, wish["ip_address"]):
            return subnet
    message = f"IP address {wish['ip_address']} is not a valid IP for any of the subnets on the network."
    raise Refusal(400, message, "InvalidIpForNetwork")


def _fits(subnet: Row, address: str) -> bool:
    span, ip = ip_network(subnet["cidr"]), ip_address(address)
    reserved = (span[0], span[-1]) if span.version == 4 and span.num_addresses > 2 else ()
    return ip in span and ip not in reserved


def _grant(cloud: Cloud, port: Row, subnet: Row, address: str | None, held: list[Row]) -> Row:
    automatic = is_automatic(subnet) and port["device_owner"] != ROUTER_INTERFACE
    had = [each for each in port.get("fixed_ips") or [] if each.get("subnet_id") == subnet["id"]]
    if address is None:
        if automatic:
            return {"subnet_id": subnet["id"], "ip_address": derived_address(subnet, port["mac_address"])}
        return next((each for each in had if each not in held), None) or _allocate(cloud, [subnet], held)
    result = {"subnet_id": subnet["id"], "ip_address": address}
    if not _fits(subnet, address):
        raise Refusal(400, f"IP address {address} is not a valid IP for the subnet.", "InvalidIpForSubnet")
    if automatic and result not in had and address != derived_address(subnet, port["mac_address"]):
        message = f"IPv6 address {address} cannot be chosen: subnet {subnet['id']} assigns addresses itself."
        raise Refusal(400, message, "AllocationOnAutoAddressSubnet")
    holder = cloud.ports.first("address", f"{subnet['id']}/{address}")
    if result in held or (holder and holder["id"] != port["id"]):
        message = f"IP address {address} already allocated in subnet {subnet['id']}"
        raise Refusal(409, message, "IpAddressAlreadyAllocated")
    return result


def _allocate(cloud: Cloud, subnets: list[Row], held: list[Row]) -> Row:
    for subnet in subnets:
        family = type(ip_network(subnet["cidr"]).network_address)
        for number in _rotation(subnet):
            result = {"subnet_id": subnet["id"], "ip_address": str(family(number))}
            if result not in held and not cloud.ports.count("address", "/".join(result.values())):
                cloud.subnets.save(subnet, _next=number + 1)
                return result
    message = f"No more IP addresses available on network {subnets[0]['network_id']}."
    raise Refusal(409, message, "IpAddressGenerationFailure")


def _rotation(subnet: Row) -> Iterator[int]:
    """Every address of the pools, from where the last search ended.

    Neutron picks at random. This is repeatable, yet like Neutron it does not begin at the low addresses that
    templates tend to fix, and it does not hand a freed address straight back.
    """
    pools = sorted(
        (int(ip_address(p["start"])), int(ip_address(p["end"])) + 1) for p in subnet["allocation_pools"]
    )
    if not pools:
        return iter(())
    cursor = subnet.get("_next") or pools[0][0] + min(pools[0][1] - pools[0][0], 256) * 5 // 8
    after = (range(max(start, cursor), end) for start, end in pools)
    before = (range(start, min(end, cursor)) for start, end in pools)
    return chain(*after, *before)
