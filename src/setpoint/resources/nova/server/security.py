"""The security groups and the port security of the ports that were made for a server."""

from setpoint.model.cloud import UnresolvedName
from setpoint.model.steps import Context, ReadContext
from setpoint.model.values import Json, Properties
from setpoint.resources.nova.server import networks, port_settings, ports
from setpoint.resources.rest_requests import segment

_GROUPS, _SWITCH = "security_groups", "port_security_enabled"


async def drifted(context: ReadContext, port: Json, entry: Properties) -> dict[str, Json]:
    """The port's fields that differ from what the server asks for. A given port answers for itself."""
    return {key: port[key] for key in await _repair(context, port, entry)}


def was_reported(before: Properties) -> bool:
    """Whether these properties are those of an adopted server, in which `drifted` found something."""
    return any(key in entry for entry in networks.entries(before) for key in (_GROUPS, _SWITCH))


async def restore(context: Context, port: Json, entry: Properties) -> Json:
    return await ports.change(context, port, await _repair(context, port, entry))


async def _repair(context: ReadContext, port: Json, entry: Properties) -> dict[str, Json]:
    asked = port_settings.fields(entry)
    if entry.get("port") or _GROUPS in asked or _GROUPS not in port or asked.get(_SWITCH) is False:
        return {}
    if port.get(_SWITCH) is False:
        network = await context.cloud.network.get(f"/networks/{segment(port['network_id'])}")
        return {_SWITCH: True} if _SWITCH not in asked and network["network"].get(_SWITCH) else {}
    # As for a port, groups that the template does not give are left to others.
    if not (names := list(map(str, context.properties[_GROUPS] or ()))) or set(names) == set(port[_GROUPS]):
        return {}
    try:
        wanted = sorted({await context.cloud.resolve("neutron.security_group", name) for name in names})
    except UnresolvedName:
        return {}  # It has been renamed or deleted, so nothing tells which group is meant.
    return {_GROUPS: wanted} if wanted != sorted(port[_GROUPS]) else {}
