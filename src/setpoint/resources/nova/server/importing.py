"""What a server that Heat made brings with it."""

import itertools
import json
import re
from dataclasses import replace

from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.steps import ReadContext
from setpoint.resources.heat import agent
from setpoint.resources.nova.server import guest, networks, observation, ports, recorded_addresses


async def inherit(context: ReadContext, heat: HeatResource) -> ImportedState:
    imported = await agent.inherit(context, heat) if guest.has_agent(context.properties) else ImportedState()
    observed = await observation.read(context, frozenset(["networks"])) if context.physical_id else None
    parts = {}
    if observed is not None:
        # Without the floating IPs that came after its boot, which may have been made from its addresses.
        observed["wiring"] = await recorded_addresses.record_again(context, observed)
        parts = await _own_ports(context)
    # The ports that Heat made for a server which failed, or has gone, are attached to nothing.
    recorded = json.loads(heat.records.data.get("internal_ports") or "[]") if heat.records else []
    free = (key for key in map(ports.key, itertools.count()) if key not in parts)
    parts |= {next(free): each["id"] for each in recorded if each["id"] not in parts.values()}
    if heat.records and heat.records.is_replaced:
        imported = replace(imported, released=True, data={**imported.data, "gave_up_ports": True})
    return replace(imported, parts=parts, observed=observed or {})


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
