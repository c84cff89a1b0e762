"""The Neutron side of a server: the ports that are made for it, and its floating IPs."""

import itertools
from collections.abc import Sequence
from functools import partial

from setpoint.model.cloud import Cloud
from setpoint.model.steps import Context, State
from setpoint.model.values import Json, Properties
from setpoint.resources.neutron import floating_links
from setpoint.resources.neutron.refusals import interpreted
from setpoint.resources.nova.server import networks, port_settings
from setpoint.resources.rest_requests import segment

INHERITED = "inherited_ports"
_KEY_PREFIX = "port-"
_KIND = "OS::Neutron::Port"


def key(number: int) -> str:
    return f"{_KEY_PREFIX}{number}"


def free_key(context: Context) -> str:
    return next(key(number) for number in itertools.count() if key(number) not in context.parts)


def own(state: State) -> dict[str, str | None]:
    """The id of each port that was made here, by its key."""
    return {part: port_id for part, port_id in state.parts.items() if part.startswith(_KEY_PREFIX)}


def inherited(state: State) -> list[str]:
    """The ports that were made for an adopted server by the stack that had it before."""
    return list(state.observed.get(INHERITED, ()))


async def attached(cloud: Cloud, server_id: str) -> list[Json]:
    """The server's ports, oldest first, so those that it booted with come before any that were added."""
    found = await cloud.network.listing("/ports", "ports", {"device_id": server_id})
    return sorted(found, key=lambda port: port.get("created_at") or "")


async def fetch(cloud: Cloud, port_id: str) -> Json:
    answer = await cloud.network.get_or_none(f"/ports/{segment(port_id)}")
    return answer and answer["port"]


async def usable_networks(cloud: Cloud) -> list[str]:
    """The networks among which Nova chooses for a server that names none: enough to tell one from many."""
    ours = {"project_id": cloud.login.project_id, "shared": "false", "admin_state_up": "true"}
    return [
        network["id"]
        for query in (ours, {"shared": "true"})
        for network in await cloud.network.listing("/networks", "networks", query | {"fields": "id"}, most=2)
    ]


async def describe(context: Context, entry: Properties, index: int) -> dict[str, Json]:
    """The port that an entry asks for."""
    body: dict[str, Json] = {"network_id": entry.get("network")}
    if not entry.get("network"):
        subnet = await context.cloud.network.get(f"/subnets/{segment(entry['subnet'])}")
        body["network_id"] = subnet["subnet"]["network_id"]
    place = {"subnet_id": entry.get("subnet"), "ip_address": entry.get("fixed_ip")}
    if any(place.values()):
        body["fixed_ips"] = [{field: value for field, value in place.items() if value}]
    elif networks.is_addressless(entry):
        body["fixed_ips"] = []
    if mac := networks.extras(entry).get("mac_address"):
        body["mac_address"] = mac
    body |= port_settings.fields(entry)
    if context.properties["security_groups"] and body.get("port_security_enabled") is not False:
        body.setdefault("security_groups", await _security_groups(context))
    if networks.needs_own_port(entry):
        body["name"] = f"{context.resource_name}-port-{index}"
    return body


async def make(context: Context, part: str, body: Properties) -> str:
    async def send(token: str) -> str:
        answer = await context.cloud.network.post("/ports", {"port": {**body, "description": token}})
        return str(answer["port"]["id"])

    async with interpreted():
        port_id = await context.make(part, send, partial(_with_token, context.cloud), _KIND)
    if body.get("description"):
        await _put(context, port_id, {"description": body["description"]})
    return port_id


async def unmake(context: Context, part: str) -> None:
    cloud = context.cloud
    async with interpreted():
        await context.unmake(part, partial(_delete, cloud), partial(_with_token, cloud), _KIND)


async def delete_inherited(context: Context, port_id: str) -> None:
    """Delete an inherited port, unless another device has come to use it."""
    port = await fetch(context.cloud, port_id)
    if port and port["device_id"] in ("", context.id):
        await _delete(context.cloud, port_id)


async def change(context: Context, port: Json, changes: dict[str, Json]) -> Json:
    if not changes:
        return port
    if "port_security_enabled" in changes:
        # Neutron allows no groups without port security, and with it but no groups it drops all traffic.
        groups = await _security_groups(context) if changes["port_security_enabled"] else []
        changes = {"security_groups": groups} | changes
    return await _put(context, port["id"], changes)


async def link_floating_ip(context: Context, entry: Properties, port_id: str) -> None:
    if floating_ip := entry.get("floating_ip"):
        await floating_links.take(context, floating_ip, port_id, entry.get("fixed_ip"))


async def unlink_floating_ip(
    context: Context, entry: Properties, port_id: str, *, updating: bool = False
) -> None:
    if entry.get("floating_ip"):
        await floating_links.drop(
            context, [floating_links.link_of(entry["floating_ip"], port_id)], updating=updating
        )


async def floating_ips(cloud: Cloud, ports: Sequence[Json]) -> list[Json]:
    return await cloud.network.listing(
        "/floatingips", "floatingips", {"port_id": [one["id"] for one in ports]}
    )


async def _delete(cloud: Cloud, port_id: str) -> None:
    await cloud.network.delete(f"/ports/{segment(port_id)}")


async def _put(context: Context, port_id: str, changes: Properties) -> Json:
    return (await context.cloud.network.put(f"/ports/{segment(port_id)}", {"port": changes}))["port"]


async def _security_groups(context: Context) -> list[str]:
    names = context.properties["security_groups"] or ["default"]
    return [await context.cloud.resolve("neutron.security_group", str(name)) for name in names]


async def _with_token(cloud: Cloud, token: str) -> list[str]:
    query = {"description": token, "project_id": cloud.login.project_id}
    found = await cloud.network.listing("/ports", "ports", query)
    return [port["id"] for port in found if port["description"] == token]
