"""What a server that Heat made brings with it."""

import re
from dataclasses import replace

from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.steps import ReadContext
from setpoint.resources.heat import agent
from setpoint.resources.nova.server import guest, networks, observation, ports, recorded_addresses


async def inherit(context: ReadContext, heat: HeatResource) -> ImportedState:
    observed = await observation.read(context, frozenset(["networks"])) if context.physical_id else None
    if observed is None:
        return ImportedState()
    # Without the floating IPs that came after its boot, which may have been made from its addresses.
    observed["wiring"] = await recorded_addresses.record_again(context, observed)
    imported = await agent.inherit(heat) if guest.has_agent(context.properties) else ImportedState()
    return replace(imported, parts=await _own_ports(context), observed=observed)


async def _own_ports(context: ReadContext) -> dict[str, str]:
    """Heat does not say which it made. They are named after the resource, except an AWS instance's."""
    entries = networks.entries(context.properties)
    if not any(map(networks.needs_own_port, entries)):
        return {}
    name = re.compile(
        "" if guest.LOGIN_USER in context.properties else rf"{re.escape(context.resource_name)}-port-\d+"
    )
    given = {entry.get("port") for entry in entries}
    attached = await ports.attached(context.cloud, context.id)
    made = [port for port in attached if name.fullmatch(port["name"]) and port["id"] not in given]
    asking = {index: entry for index, entry in enumerate(entries) if networks.needs_own_port(entry)}
    paired = networks.pair(list(asking.values()), made, {})
    return {ports.key(index): paired[number]["id"] for number, index in enumerate(asking) if number in paired}
