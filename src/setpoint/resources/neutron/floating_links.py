"""The link from a floating IP to a port, which several types make and break."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress

from setpoint.model.cloud import Cloud, NotFound
from setpoint.model.removals import Allocation, Link
from setpoint.model.resource_type import Sibling, Siblings
from setpoint.model.steps import Blocked, Context, ReadContext
from setpoint.model.values import Json, Value, is_known
from setpoint.resources import holds
from setpoint.resources.neutron.refusals import interpreted
from setpoint.resources.rest_fields import satisfies
from setpoint.resources.rest_requests import segment
from setpoint.resources.slots import Slot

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


class _Port(Slot):
    kind = "floating_ip"

    async def show(self, cloud: Cloud, owner: str) -> Json:
        return await show(cloud, owner)

    def target(self, item: Json) -> str | None:
        return item["port_id"] or None

    def setting(self, item: Json) -> Json:
        return [item["port_id"], item["fixed_ip_address"]]

    async def put(self, cloud: Cloud, owner: str, setting: Json) -> Json:
        if setting:
            return await link(cloud, owner, *setting)
        return (await cloud.network.put(_url(owner), {"floatingip": {"port_id": None}}))["floatingip"]

    def taken(self, item: Json) -> str:
        return f"Floating IP {item['floating_ip_address']} ({item['id']}) leads to port {item['port_id']}"

    def suits(self, item: Json, setting: Json) -> bool:
        return not setting[1] or satisfies(item["fixed_ip_address"], setting[1])

    def aliases(self, item: Json) -> Iterable[str]:
        return [item["floating_ip_address"]]


_SLOT = _Port()


def link_of(floating_ip: str, port: str | None = None) -> Link:
    """The floating IP's link. `port` is left out where the resource's properties do not tell it."""
    return (_SLOT.kind, floating_ip, port) if port else (_SLOT.kind, floating_ip)


async def take(
    context: Context, floating_ip: str, port: str, address: str | None, strays: Collection[Link] = ()
) -> Json:
    """Make it lead to the port, as a link of this resource. Somebody else's link is not displaced."""
    return await _SLOT.take(context, link_of(floating_ip, port), [port, address], strays=strays)


async def drop(context: Context, links: Iterable[Link], *, updating: bool = False) -> None:
    await _SLOT.drop(context, links, updating=updating)


async def drop_others(context: Context, wanted: Collection[Link] = (), *, updating: bool = False) -> None:
    await drop(context, holds.unwanted(context, _SLOT.kind, wanted), updating=updating)


def seen_astray(context: Context, floating_ip: str) -> list[Link]:
    """The link that it was last seen to have, if the operation was approved to undo drift."""
    port = context.observed.get("port_id")
    return [link_of(floating_ip, port)] if port and context.links.converging else []


async def link(cloud: Cloud, floating_ip: str, port: str, address: str | None) -> Json:
    """Point the floating IP at the port, displacing any link. If that is refused, the old link stays."""
    body = {"port_id": port, "fixed_ip_address": address} if address else {"port_id": port}
    try:
        async with interpreted():
            return (await cloud.network.put(_url(floating_ip), {"floatingip": body}))["floatingip"]
    except Blocked as refusal:
        raise await naming_rivals(cloud, port, refusal) from None


async def naming_rivals(cloud: Cloud, port: str, refusal: Blocked) -> Blocked:
    """Neutron does not say which floating IP has the port's address."""
    rivals = await leading_to(cloud, port) if "already has a floating IP" in str(refusal) else {}
    return Blocked(f"Floating IP {', '.join(rivals)} leads to port {port}. {refusal}") if rivals else refusal


async def allocations(
    context: ReadContext, port: Value, address: Value, network: Value, floating_ip: Value
) -> list[Allocation]:
    """The other floating IP that leads to the port's address, which takes one from each network."""
    if not isinstance(port, str) or not is_known(address):
        return []
    api = context.cloud.network
    leading = await api.listing("/floatingips", "floatingips", {"port_id": port})
    rivals = [
        each
        for each in leading
        if floating_ip not in (each["id"], each["floating_ip_address"])
        and (not address or satisfies(each["fixed_ip_address"], address))
    ]
    if rivals and not isinstance(network, str):
        item = await show(context.cloud, floating_ip) if isinstance(floating_ip, str) else None
        external = [] if item else await api.listing("/networks", "networks", {"router:external": "true"})
        network = item["floating_network_id"] if item else len(external) == 1 and external[0]["id"]
    return [
        Allocation(f"the floating IP association of port {port}", (holder,))
        for each in rivals
        if each["floating_network_id"] == network
        for holder in (one.physical_id for one in context.links.holders(link_of(each["id"], port)))
        if holder
    ]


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
