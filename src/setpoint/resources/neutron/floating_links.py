"""The link from a floating IP to a port, which several types make and break."""

from collections.abc import Iterator
from contextlib import suppress

from setpoint.model.cloud import Cloud, NotFound
from setpoint.model.resource_type import Sibling, Siblings
from setpoint.model.steps import Blocked
from setpoint.model.values import Json, Value
from setpoint.resources.neutron.refusals import interpreted
from setpoint.resources.rest_requests import segment

_INTERFACE, _PORT, _SUBNET = "OS::Neutron::RouterInterface", "OS::Neutron::Port", "OS::Neutron::Subnet"
_OTHER_ROUTES = (
    "OS::Neutron::RouterGateway",
    "AWS::EC2::Subnet",
    "AWS::EC2::SubnetRouteTableAssociation",
    "AWS::EC2::VPCGatewayAttachment",
)


async def show(cloud: Cloud, floating_ip: str) -> Json:
    answer = await cloud.network.get_or_none(_url(floating_ip))
    return answer and answer["floatingip"]


async def link(cloud: Cloud, floating_ip: str, port: str, address: str | None) -> Json:
    """If this is refused, the floating IP leads where it did."""
    body = {"port_id": port, "fixed_ip_address": address} if address else {"port_id": port}
    async with interpreted():
        return (await cloud.network.put(_url(floating_ip), {"floatingip": body}))["floatingip"]


async def unlink(cloud: Cloud, floating_ip: str, port: str) -> None:
    """Only if it still leads to this port."""
    item = await show(cloud, floating_ip)
    if item and item["port_id"] == port:
        with suppress(NotFound):
            await cloud.network.put(_url(floating_ip), {"floatingip": {"port_id": None}})


async def relink(cloud: Cloud, floating_ip: str, port: str, address: str | None) -> None:
    """Undo `unlink`, unless the floating IP has gone or found another use."""
    item = await show(cloud, floating_ip)
    if item and not item["port_id"]:
        await link(cloud, floating_ip, port, address)


async def leading_to(cloud: Cloud, port: str) -> dict[str, str]:
    """The fixed address of each floating IP that leads to this port."""
    items = await cloud.network.listing("/floatingips", "floatingips", {"port_id": port})
    return {item["id"]: item["fixed_ip_address"] for item in items}


async def first_address(cloud: Cloud, server: str) -> tuple[str, str]:
    """The port and the address of a server's first interface that has IPv4."""
    shown = (await cloud.compute.get(f"/servers/{segment(server)}"))["server"]
    macs = [
        entry.get("OS-EXT-IPS-MAC:mac_addr") for entries in shown["addresses"].values() for entry in entries
    ]
    ports = await cloud.network.listing("/ports", "ports", {"device_id": server})
    ports.sort(key=lambda port: [*macs, port["mac_address"]].index(port["mac_address"]))
    for port in ports:
        for entry in port["fixed_ips"]:
            if "." in entry["ip_address"]:
                return port["id"], entry["ip_address"]
    raise Blocked(f"The server {server} has no IPv4 address")


def routes_to(port_id: Value, siblings: Siblings) -> Iterator[Sibling]:
    """The gateways and router interfaces through which a floating IP may reach this port."""
    for kind in _OTHER_ROUTES:
        yield from siblings.of_kind(kind)
    port = siblings.target(port_id)
    if port is None or port.kind != _PORT:
        yield from siblings.of_kind(_INTERFACE)
        return
    network, fixed_ips = port.properties.get("network"), port.properties.get("fixed_ips")
    entries = fixed_ips if isinstance(fixed_ips, list) else []
    subnets = [entry["subnet"] for entry in entries if isinstance(entry, dict) and entry.get("subnet")]
    for subnet in subnets or [subnet.reference for subnet in siblings.where(_SUBNET, "network", network)]:
        yield from siblings.where(_INTERFACE, "subnet", subnet)
    for interface in siblings.of_kind(_INTERFACE):
        leg = siblings.target(interface.properties.get("port"))
        if leg and leg.properties.get("network") == network:
            yield interface


def _url(floating_ip: str) -> str:
    return f"/floatingips/{segment(floating_ip)}"
