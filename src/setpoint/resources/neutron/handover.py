"""Takes fixed addresses from a port: for its successor, or because it is given others.

Neutron will not take an address from a port while a floating IP leads to it.
What is given up is saved first, so that either direction can be cut short and run again.
"""

import json

from setpoint.model.imported import HeatRecords, ImportedState
from setpoint.model.removals import Allocation
from setpoint.model.steps import Context, ReadContext
from setpoint.model.values import Json, Value
from setpoint.resources.neutron import floating_links
from setpoint.resources.neutron.refusals import interpreted
from setpoint.resources.rest_fields import canonical
from setpoint.resources.rest_requests import segment


def addresses(fixed_ips: list[Json] | None) -> set[str]:
    return {canonical(entry["ip_address"]) for entry in fixed_ips or [] if entry.get("ip_address")}


async def allocations(
    context: ReadContext, network: Value, subnet: Value, address: Value
) -> list[Allocation]:
    """The other port that has this address, on a network given by its id or by that of a subnet."""
    place = subnet or network
    if not (address and isinstance(address, str) and isinstance(place, str)):
        return []
    query = {"fixed_ips": f"ip_address={address.lower()}"}
    return [
        Allocation(f"the address {address}", (port["id"], port["device_id"]))
        for port in await context.cloud.network.listing("/ports", "ports", query)
        for entry in port["fixed_ips"]
        if canonical(entry["ip_address"]) == canonical(address)
        and place in (port["network_id"], entry["subnet_id"])
    ]


async def release_addresses(context: Context, successor: Json) -> None:
    """Give up the addresses that the successor's fields name. The port keeps the others, and stays up."""
    needed = addresses(successor.get("fixed_ips"))
    answer = await context.cloud.network.get_or_none(_url(context)) if needed else None
    if answer is None or answer["port"]["network_id"] != successor["network_id"]:
        return
    held = answer["port"]["fixed_ips"]
    kept = [entry for entry in held if canonical(entry["ip_address"]) not in needed]
    if kept == held:
        return

    floating = await floating_links.leading_to(context.cloud, context.id)
    in_the_way = {key: address for key, address in floating.items() if canonical(address) in needed}
    context.save(
        released_addresses=context.data.get("released_addresses") or held,
        released_floating={**context.data.get("released_floating", {}), **in_the_way},
    )
    for floating_ip in in_the_way:
        await floating_links.unlink(context.cloud, floating_ip, context.id)
    await _set_addresses(context, kept)


def released_by_heat(records: HeatRecords | None) -> ImportedState:
    """Heat takes all of a port's addresses away before it makes the successor."""
    held = records and records.is_replaced and json.loads(records.data.get("port_fip") or "[]")
    return ImportedState(data={"released_addresses": held}, released=True) if held else ImportedState()


async def reclaim_addresses(context: Context) -> None:
    if held := context.data.get("released_addresses"):
        await _set_addresses(context, held)
    for floating_ip, address in context.data.get("released_floating", {}).items():
        await floating_links.relink(context.cloud, floating_ip, context.id, address)
    context.save(released_addresses=None, released_floating=None)


async def unlink_floating_ips(context: Context, fixed_ips: list[Json]) -> None:
    """Unlink the floating IPs whose address the new `fixed_ips` do not spell out, as Neutron requires."""
    floating = await floating_links.leading_to(context.cloud, context.id)
    named = addresses(fixed_ips)
    for floating_ip, address in floating.items():
        if canonical(address) not in named:
            context.save(unlinked={**context.data.get("unlinked", {}), floating_ip: address})
            await floating_links.unlink(context.cloud, floating_ip, context.id)


async def relink_floating_ips(context: Context, port: Json) -> None:
    """Link each floating IP to its old address again, or else to a free one. This may need a new route."""
    unlinked = context.data.get("unlinked", {})
    held = [entry["ip_address"] for entry in port["fixed_ips"] if "." in entry["ip_address"]]
    for floating_ip, address in unlinked.items():
        if address not in held:
            taken = await floating_links.leading_to(context.cloud, context.id)
            free = [each for each in held if each not in (*taken.values(), *unlinked.values())]
            address = next(iter(free or held), None)
        await floating_links.relink(context.cloud, floating_ip, context.id, address)
    if unlinked:
        context.save(unlinked=None)


async def _set_addresses(context: Context, fixed_ips: list[Json]) -> None:
    async with interpreted():
        await context.cloud.network.put(_url(context), {"port": {"fixed_ips": fixed_ips}})


def _url(context: Context) -> str:
    return f"/ports/{segment(context.id)}"
