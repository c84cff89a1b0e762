"""Brings the interfaces of an existing server to what its `networks` say, one by one.

`data["interfaces"]` has the entry that each of our ports serves. It is written before the cloud is changed,
so it covers all that a try may have left there. An interface that is not in it is somebody else's.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from setpoint.model.cloud import Cloud, CloudError, NoAnswer
from setpoint.model.removals import Link
from setpoint.model.steps import Blocked, Context, Failed, State, Watch
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron import automatic_addresses, floating_links
from setpoint.resources.nova import versions
from setpoint.resources.nova.refusals import passing_refusals
from setpoint.resources.nova.server import api, networks, port_settings, ports, security
from setpoint.resources.rest_requests import segment


def served(state: State) -> dict[str, Properties]:
    return dict(state.data.get("interfaces") or {})


def floating_links_of(state: State) -> Iterator[Link]:
    for index, entry in enumerate(networks.entries(state.properties)):
        if entry.get("floating_ip"):
            serving = (port_id for port_id, other in served(state).items() if other == entry)
            port_id = entry.get("port") or next(serving, state.parts.get(ports.key(index)))
            yield floating_links.link_of(entry["floating_ip"], port_id)


async def take_stock(context: Context, before: Properties) -> list[Json]:
    """The attached ports. The first call works out which of them the server booted with."""
    attached = await ports.attached(context.cloud, context.id)
    if "interfaces" not in context.data:
        entries = networks.entries(before)
        own = {context.parts.get(ports.key(index)): entry for index, entry in enumerate(entries)}
        paired = networks.pair(entries, attached, {key: own[key] for key in own if key})
        context.save(interfaces={port["id"]: entries[index] for index, port in paired.items()})
    return attached


async def converge(context: Context, before: Properties, given_up: Sequence[Json] = ()) -> None:
    """Bring the interfaces to `networks`. `given_up` are ports that `release` deleted, to be recreated."""
    wanted = networks.entries(context.properties)
    attached = await take_stock(context, before)
    ours = served(context)
    candidates = [
        port
        for port in attached
        if port["id"] in ours or any(networks.claims(entry, port) for entry in wanted)
    ]
    staying = networks.pair(wanted, candidates, ours)
    staying_ids = {port["id"] for port in staying.values()}
    leaving = [port for port in attached if port["id"] in ours and port["id"] not in staying_ids]
    arriving = {index: entry for index, entry in enumerate(wanted) if index not in staying}

    # New ports are made before any is detached, so that a refusal costs the server nothing it had.
    ready = await _reuse_loose_ports(context, attached, arriving)
    likes = networks.pair(wanted, given_up, {})
    for index, entry in arriving.items():
        if index not in ready and not any(networks.claims(entry, port) for port in leaving):
            ready[index] = await _port_for(context, entry, index, likes.get(index))
    for port in leaving:
        await remove(context, port)
    for index, port in staying.items():
        if context.links.converging or security.was_reported(before):
            port = await security.restore(context, port, wanted[index])
        await _adjust(context, port, wanted[index])
    for index, entry in arriving.items():
        port = ready.get(index) or await _port_for(context, entry, index, likes.get(index))
        await _adjust(context, port, entry)
        await _attach(context, port["id"], entry)


async def remove(context: Context, port: Json) -> None:
    """Detach the port, and delete it if it was made here. Nova deletes one that Nova made."""
    await detach(context, context.id, port)
    await _forget(context, port["id"])


async def detach(context: Context, server_id: str, port: Json) -> None:
    with passing_refusals():
        await context.cloud.compute.delete(api.path(server_id, "os-interface", port["id"]))

    def detached(seen: Json) -> bool:
        if not _still_has(seen, port):
            return True
        last: Json = next(iter(seen["history"]), {})
        if last.get("action") == "detach_interface" and last.get("message"):
            raise Failed(f"Nova could not detach port {port['id']} (request id {last['request_id']})")
        return False

    await context.until(_INTERFACES, server_id, detached, "detaching a port")


async def loose_ports(context: Context, attached: Sequence[Json]) -> list[Json]:
    """The ports made here that are not attached. What is gone, or no longer ours, is forgotten."""
    attached_ids = {port["id"] for port in attached}
    loose = []
    for part, port_id in ports.own(context).items():
        if port_id is None:
            await ports.unmake(context, part)
        elif port_id not in attached_ids:
            if port := await ports.fetch(context.cloud, port_id):
                loose.append(port)
            else:
                await ports.unmake(context, part)
    for port_id in served(context).keys() - attached_ids - {port["id"] for port in loose}:
        await _forget(context, port_id)
    return loose


async def _reuse_loose_ports(
    context: Context, attached: Sequence[Json], arriving: Mapping[int, Properties]
) -> dict[int, Json]:
    loose = await loose_ports(context, attached)
    indexes = list(arriving)
    reused = {indexes[n]: port for n, port in networks.pair(list(arriving.values()), loose, {}).items()}
    for port in loose:
        if port not in reused.values():
            await _forget(context, port["id"])
    return reused


async def _forget(context: Context, port_id: str) -> None:
    ours = served(context)
    await ports.unlink_floating_ip(context, ours.get(port_id, {}), port_id)
    await discard(context, port_id)
    context.save(interfaces={key: entry for key, entry in ours.items() if key != port_id})


async def discard(context: Context, port_id: str) -> None:
    """Delete the port if it was made here."""
    for part, own_id in ports.own(context).items():
        if own_id == port_id:
            await ports.unmake(context, part)
    if port_id in ports.inherited(context):
        await ports.delete_inherited(context, port_id)


async def _port_for(context: Context, entry: Properties, index: int, like: Json) -> Json:
    """Unlike at boot, Nova is not left to make a port: it could not be told to make it only once."""
    port_id = entry.get("port")
    if not port_id:
        if entry == networks.ANY:
            entry = {"network": like["network_id"] if like else await _only_network(context.cloud)}
        port_id = await _make(context, await ports.describe(context, entry, index), like)
    port = await ports.fetch(context.cloud, port_id)
    if port is None:
        raise Failed(f"Port {port_id} does not exist")
    return port


async def _make(context: Context, body: dict[str, Json], like: Json) -> str:
    part = ports.free_key(context)
    if like:
        same = {key: like[key] for key in ("name", "fixed_ips", "security_groups") if key in like}
        if chosen := automatic_addresses.chosen(same.pop("fixed_ips", [])):
            same["fixed_ips"] = chosen
        # Only a network's owner may choose a MAC, and an address that was not pinned may have been taken.
        for kept in (same | {"mac_address": like["mac_address"]}, same):
            try:
                with suppress(Blocked):
                    return await ports.make(context, part, body | kept)
            except CloudError as error:
                if isinstance(error, NoAnswer) or error.status != 403:
                    raise
    return await ports.make(context, part, body)


async def _only_network(cloud: Cloud) -> str:
    usable = await ports.usable_networks(cloud)
    if len(usable) > 1:
        raise Failed("The project has several networks. Name one in the server's networks.")
    if usable:
        return usable[0]
    answer = await cloud.network.get(f"/auto-allocated-topology/{segment(cloud.login.project_id)}")
    return str(answer["auto_allocated_topology"]["id"])


async def _adjust(context: Context, port: Json, entry: Properties) -> None:
    earlier = served(context).get(port["id"], {})
    port = await ports.change(context, port, port_settings.withdrawn(port, earlier, entry))
    if earlier.get("floating_ip") != entry.get("floating_ip"):
        await ports.unlink_floating_ip(context, earlier, port["id"], updating=True)
    context.save(interfaces=served(context) | {port["id"]: entry})
    await ports.change(context, port, port_settings.missing(port, entry))
    await ports.link_floating_ip(context, entry, port["id"])


async def _attach(context: Context, port_id: str, entry: Properties) -> None:
    body = {"port_id": port_id} | ({"tag": entry["tag"]} if entry.get("tag") else {})
    try:
        with passing_refusals():
            await context.cloud.compute.post(
                api.path(context.id, "os-interface"),
                {"interfaceAttachment": body},
                version=versions.TAGGED_ATTACH,
            )
    except Blocked:
        # An earlier try may have landed late.
        port = await ports.fetch(context.cloud, port_id)
        if not port or port["device_id"] != context.id:
            raise


def _still_has(seen: Json, port: Json) -> bool:
    """Neutron lets go first. An attach made before Nova does too could be lost from Nova's cache."""
    held = {(port["mac_address"], ip["ip_address"]) for ip in port["fixed_ips"]}
    shown = [address for addresses in seen["addresses"].values() for address in addresses]
    return port["id"] in seen["port_ids"] or any(
        (address.get("OS-EXT-IPS-MAC:mac_addr"), address["addr"]) in held for address in shown
    )


async def _look(cloud: Cloud, server_id: str) -> Json:
    return {
        "history": await api.history(cloud, server_id),
        "port_ids": [port["id"] for port in await ports.attached(cloud, server_id)],
        "addresses": api.existing(await api.fetch(cloud, server_id))["addresses"],
    }


_INTERFACES = Watch(_look)
