"""Moves a port's fixed addresses to its successor, and back.

What is given up is saved first, so that either direction can be cut short and run again.
"""

from urllib.parse import quote

from setpoint.model.steps import Context
from setpoint.model.values import Json
from setpoint.resources.neutron import floating_links
from setpoint.resources.neutron.refusals import interpreted
from setpoint.resources.rest_fields import canonical


def addresses(fixed_ips: list[Json] | None) -> set[str]:
    return {canonical(entry["ip_address"]) for entry in fixed_ips or [] if entry.get("ip_address")}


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

    # Neutron will not take an address from a port while a floating IP leads to it.
    floating = await context.cloud.network.listing("/floatingips", "floatingips", {"port_id": context.id})
    in_the_way = {
        item["id"]: item["fixed_ip_address"]
        for item in floating
        if canonical(item["fixed_ip_address"]) in needed
    }
    context.save(
        released_addresses=context.data.get("released_addresses") or held,
        released_floating={**context.data.get("released_floating", {}), **in_the_way},
    )
    for floating_ip in in_the_way:
        await floating_links.unlink(context.cloud, floating_ip, context.id)
    await _set_addresses(context, kept)


async def reclaim_addresses(context: Context) -> None:
    if held := context.data.get("released_addresses"):
        await _set_addresses(context, held)
    for floating_ip, address in context.data.get("released_floating", {}).items():
        await floating_links.relink(context.cloud, floating_ip, context.id, address)
    context.save(released_addresses=None, released_floating=None)


async def _set_addresses(context: Context, fixed_ips: list[Json]) -> None:
    async with interpreted():
        await context.cloud.network.put(_url(context), {"port": {"fixed_ips": fixed_ips}})


def _url(context: Context) -> str:
    return f"/ports/{quote(context.id, safe='')}"
