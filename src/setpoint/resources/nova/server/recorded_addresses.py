"""A server's addresses, as they were when it booted or its interfaces were last changed.

Heat's attributes keep that moment too. If they followed the cloud, a floating IP made from
`addresses` would change the very value that it was made from.
"""

from collections.abc import Mapping

from setpoint.model.steps import ReadContext
from setpoint.model.values import Json
from setpoint.resources.nova.server import networks, ports
from setpoint.resources.rest_tokens import without_token

_MAC, _TYPE = "OS-EXT-IPS-MAC:mac_addr", "OS-EXT-IPS:type"


async def record(context: ReadContext, server: Mapping[str, Json]) -> list[Json]:
    """Nova's addresses in one list, each with the name and id of its network."""
    addresses = [
        {**address, "network_name": name}
        for name, listed in (server.get("addresses") or {}).items()
        for address in listed
    ]
    macs = {address.get(_MAC) for address in addresses}
    if len(macs) == 1 and (only := await _only_network(context)):
        network_of = dict.fromkeys(macs, only)
    else:
        attached = await ports.attached(context.cloud, context.id) if addresses else []
        network_of = {port["mac_address"]: port["network_id"] for port in attached}
    return [address | {"network_id": network_of.get(address.get(_MAC))} for address in addresses]


async def record_again(context: ReadContext, server: Mapping[str, Json]) -> list[Json]:
    """Record the addresses after a change of interfaces, without floating IPs that others have added."""
    addresses = await record(context, server)
    declared = {entry.get("floating_ip") for entry in networks.entries(context.properties)} - {None}
    known = {address["addr"] for address in context.observed.get("wiring", ()) if not _is_fixed(address)}
    if not declared and not known:
        return list(filter(_is_fixed, addresses))
    # Neutron is asked, since Nova hears of an association only later.
    attached = await ports.attached(context.cloud, context.id)
    mac_of = {port["id"]: port["mac_address"] for port in attached}
    floating = {
        (mac_of[one["port_id"]], one["fixed_ip_address"]): one["floating_ip_address"]
        for one in await ports.floating_ips(context.cloud, attached)
        if one["id"] in declared or one["floating_ip_address"] in known
    }
    renewed = []
    for address in filter(_is_fixed, addresses):
        renewed.append(address)
        if public := floating.get((address[_MAC], address["addr"])):
            renewed.append(address | {"addr": public, _TYPE: "floating"})
    return renewed


def by_network(addresses: list[Json], values: list[Json]) -> dict[str, list[Json]]:
    """One value for each address, under both the name and the id of its network."""
    grouped: dict[str, list[Json]] = {}
    for key in ("network_name", "network_id"):
        for address, value in zip(addresses, values, strict=True):
            if address[key] is not None:
                grouped.setdefault(address[key], []).append(value)
    return grouped


def first_address(addresses: list[Json]) -> str:
    last_name = max((address["network_name"] for address in addresses), default=None)
    return next((address["addr"] for address in addresses if address["network_name"] == last_name), "")


async def detailed(context: ReadContext, addresses: list[Json]) -> dict[str, list[Json]]:
    """The `addresses` attribute. As in Heat, a floating address comes before its fixed one."""
    attached = await ports.attached(context.cloud, context.id)
    port_at = {(port["network_id"], ip["ip_address"]): port for port in attached for ip in port["fixed_ips"]}
    nets = await _by_id(context, "networks", {port["network_id"] for port in attached})
    subnets = await _by_id(
        context, "subnets", {ip["subnet_id"] for one in attached for ip in one["fixed_ips"]}
    )

    ordered: list[Json] = []
    for address in addresses:
        ordered.insert(len(ordered) if _is_fixed(address) else -1, address)
    values = []
    for address in ordered:
        # Heat gives the version as a list of one number.
        value = {key: address.get(key) for key in ("addr", _MAC, _TYPE)} | {"version": [address["version"]]}
        value["port"] = None
        if _is_fixed(address) and (port := port_at.get((address["network_id"], address["addr"]))):
            value |= {
                _MAC: port["mac_address"],
                "port": port["id"],
                "network": nets.get(port["network_id"]),
                "subnets": [
                    subnets[ip["subnet_id"]] for ip in port["fixed_ips"] if ip["subnet_id"] in subnets
                ],
            }
        values.append(value)
    return by_network(ordered, values)


def _is_fixed(address: Json) -> bool:
    return bool(address.get(_TYPE) != "floating")


async def _only_network(context: ReadContext) -> str | None:
    """The network of a server with one interface, if it is known without asking the cloud."""
    entries = networks.entries(context.properties)
    if len(entries) != 1:
        return None
    if not entries[0].get("port"):
        return entries[0].get("network")
    port = await context.lookup(entries[0]["port"])
    return port.observed.get("network_id") if port else None


async def _by_id(context: ReadContext, plural: str, ids: set[str]) -> dict[str, Json]:
    found = await context.cloud.network.listing(f"/{plural}", plural, {"id": sorted(ids)})
    return {item["id"]: without_token(item, context.token) for item in found}
