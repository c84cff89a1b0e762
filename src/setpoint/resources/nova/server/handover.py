"""Replacing a server: what the old one gives up for its successor, and takes back on a rollback."""

from collections.abc import Mapping
from dataclasses import replace

from setpoint.model.removals import Allocation
from setpoint.model.steps import Context, Failed, ReadContext
from setpoint.model.values import Json, Properties, Unknown, is_known
from setpoint.resources.cinder import links
from setpoint.resources.cinder.volumes import server_label
from setpoint.resources.neutron import floating_links
from setpoint.resources.neutron import handover as addresses
from setpoint.resources.nova.server import (
    api,
    block_devices,
    deletion,
    detached,
    interfaces,
    networks,
    ports,
    volumes,
)
from setpoint.resources.rest_fields import maps_in

_PORT_FIELDS = ("id", "name", "network_id", "mac_address", "fixed_ips", "security_groups")


def delete_first(server: Mapping[str, Json], properties: Properties, successor: Properties) -> bool:
    if _shares_a_volume(server, properties, successor):
        return True  # A root volume cannot be detached, and no other can be safely while the guest runs.
    # Nova detaches no port and no volume from a server in ERROR.
    return api.status(server) == "ERROR" and (
        _shares_a_port(server, properties, successor) or _has_later_volume(server, properties)
    )


async def allocations(context: ReadContext) -> list[Allocation]:
    found, held = [], {address["addr"] for address in context.observed.get("wiring", ())}
    for entry in maps_in(context.properties["networks"]):
        if entry.get("fixed_ip") not in held and not entry.get("port"):
            place = entry.get("network"), entry.get("subnet"), entry.get("fixed_ip")
            found += await addresses.allocations(context, *place)
        found += [*await _taken_port(context, entry), *await _taken_floating_ip(context, entry)]
    lost = {each.volume_id: each.key for each in detached.find(context, context.observed)}
    given = block_devices.given_volumes(context.properties)
    for volume_id in given:
        is_lost = isinstance(volume_id, str) and volume_id in lost
        if not is_lost and volume_id not in block_devices.attached_volumes(context.observed):
            found += await links.allocations(context, volume_id, context.physical_id)
    for volume_id, key in lost.items():
        for each in await links.allocations(context, volume_id, context.physical_id):
            user = await _undeclared_user(context, volume_id, *each.ids)
            found.append(replace(each, key=key, taken_by=user, in_place_only=volume_id not in given))
    return found


async def _undeclared_user(context: ReadContext, volume_id: str, server_id: str) -> str:
    other = await context.lookup(server_id)
    is_mapped = other and volume_id in block_devices.given_volumes(other.properties)
    if is_mapped or context.links.holders(links.Link(server_id, volume_id).ends):
        return ""
    return await server_label(context.cloud, server_id)


async def _taken_port(context: ReadContext, entry: Properties) -> list[Allocation]:
    port_id = entry.get("port")
    port = await ports.fetch(context.cloud, port_id) if port_id and isinstance(port_id, str) else None
    if (
        not port
        or not port["device_owner"].startswith("compute:")
        or port["device_id"] == context.physical_id
    ):
        return []
    return [Allocation(f"port {port_id}", (port["device_id"],), key="networks", given_up_first=True)]


async def _taken_floating_ip(context: ReadContext, entry: Properties) -> list[Allocation]:
    """The entry's floating IP, if somebody has made it lead elsewhere by hand."""
    wanted = entry.get("floating_ip")
    item = await floating_links.show(context.cloud, wanted) if wanted and isinstance(wanted, str) else None
    if not item or item["port_id"] in (None, "", entry.get("port")):
        return []
    link = floating_links.link_of(item["id"], item["port_id"])
    if link in context.links.held() or context.links.holders(link):
        return []
    port = await ports.fetch(context.cloud, item["port_id"]) or {"device_id": "", "device_owner": ""}
    if port["device_id"] == context.physical_id:
        return []
    is_server = port["device_owner"].startswith("compute:")
    user = await server_label(context.cloud, port["device_id"]) if is_server else f"port {item['port_id']}"
    ids = item["port_id"], port["device_id"]
    return [Allocation(f"the floating IP {item['floating_ip_address']}", ids, key="networks", taken_by=user)]


async def release(context: Context, successor: Properties) -> None:
    server = await api.fetch(context.cloud, context.id)
    if server and (needed := block_devices.given_volumes(successor)):
        context.save(wanted_volumes=needed)
        await volumes.spare(context, filter(volumes.marked(context, server).get, needed))
    if server is None or api.never_ran(server):
        # It cannot give up its ports one by one, and has nothing else to lose.
        if _shares_a_port(server or {}, context.properties, successor):
            await deletion.delete(context)
        return

    entries = networks.entries(successor)
    if delete_first(server, context.properties, successor) or not any(map(_pinned, entries)):
        return
    attached = await interfaces.take_stock(context, context.properties)
    ours = [port for port in attached if port["id"] in interfaces.served(context)]
    for port in await interfaces.loose_ports(context, attached):
        if any(networks.claims(entry, port) for entry in entries):
            await interfaces.discard(context, port["id"])
    for port in ours:
        if not any(networks.claims(entry, port) for entry in entries):
            continue
        if not interfaces.served(context)[port["id"]].get("port"):
            _remember(context, port, entries)
        context.save(gave_up_ports=True)
        await interfaces.remove(context, port)


async def reclaim(context: Context) -> None:
    await volumes.unspare(context)
    # A successor may have made its floating IP lead elsewhere.
    floating = any(entry.get("floating_ip") for entry in networks.entries(context.properties))
    if floating or context.data.get("gave_up_ports"):
        await interfaces.converge(
            context, context.properties, list(context.data.get("given_up", {}).values())
        )
    context.save(given_up=None, gave_up_ports=None, wanted_volumes=None)


def _remember(context: Context, port: Properties, successor: list[Properties]) -> None:
    """Save what `reclaim` needs to recreate a port that is about to be deleted."""
    if any(entry.get("port") == port["id"] for entry in successor):
        raise Failed(f"Port {port['id']} was made for the old server and is deleted with it. Name another.")
    like = {key: port[key] for key in _PORT_FIELDS if key in port}
    context.save(given_up={**context.data.get("given_up", {}), port["id"]: like})


def _shares_a_volume(server: Mapping[str, Json], properties: Properties, successor: Properties) -> bool:
    held = {*block_devices.given_volumes(properties), *block_devices.attached_volumes(server)}
    needed = block_devices.given_volumes(successor)
    return bool(held) and any(isinstance(volume, Unknown) or volume in held for volume in needed)


def _has_later_volume(server: Mapping[str, Json], properties: Properties) -> bool:
    """Whether a volume was attached after the boot. Its attachment will follow the successor."""
    own = {*block_devices.given_volumes(properties), *block_devices.made_volumes(properties, server)}
    return not own.issuperset(block_devices.attached_volumes(server))


def _shares_a_port(server: Mapping[str, Json], properties: Properties, successor: Properties) -> bool:
    held = {detail for entry in networks.entries(properties) for detail in _pinned(entry)}
    held |= {one["addr"] for addresses in (server.get("addresses") or {}).values() for one in addresses}
    if not is_known(successor["networks"]):
        return bool(held)
    return any(detail in held for entry in networks.entries(successor) for detail in _pinned(entry))


def _pinned(entry: Properties) -> list[str]:
    """What the entry asks for that only one server can have."""
    details = (entry.get("port"), entry.get("fixed_ip"), networks.extras(entry).get("mac_address"))
    return [detail for detail in details if detail]
