"""Creating a server. Its token is a tag, which stays on it."""

from setpoint.model.steps import Blocked, Context, Failed, ReadContext
from setpoint.model.values import Json, Properties
from setpoint.resources.cinder import links
from setpoint.resources.heat import agent
from setpoint.resources.nova import versions
from setpoint.resources.nova.refusals import passing_refusals
from setpoint.resources.nova.server import api, block_devices, guest, networks, ports, volumes
from setpoint.resources.rest_tokens import own_tags

_MOST_TAGS = 50


def name(context: Context) -> str:
    return str(context.properties["name"] or context.physical_name)


async def prepare(context: Context) -> None:
    if guest.has_agent(context.properties):
        await agent.provide(context)
    for index, entry in enumerate(networks.entries(context.properties)):
        port_id = entry.get("port")
        if networks.needs_own_port(entry):
            port_id = await ports.make(context, ports.key(index), await ports.describe(context, entry, index))
        if port_id:
            await ports.link_floating_ip(context, entry, port_id)


async def create(context: Context) -> str:
    properties = context.properties
    optional = {
        "user_data": await guest.user_data(context),
        "metadata": guest.metadata(properties["metadata"]),
        "personality": guest.personality(properties["personality"]),
        "security_groups": [{"name": str(group)} for group in properties["security_groups"] or ()],
        "key_name": properties["key_name"],
        "adminPass": properties["admin_pass"],
        "availability_zone": properties["availability_zone"],
        "config_drive": properties["config_drive"],
        "OS-DCF:diskConfig": properties["diskConfig"],
    }
    kept = max(_MOST_TAGS, len(properties["tags"] or ()) + 1)  # Only the stack's mark gives way.
    server = {
        "name": name(context),
        "imageRef": properties["image"] or "",
        "flavorRef": properties["flavor"],
        "networks": await _networks(context),
        "tags": list(dict.fromkeys([*(properties["tags"] or ()), *own_tags(context.token)]))[:kept],
        **block_devices.request(properties),
        **{key: value for key, value in optional.items() if value},
    }
    hints = {"os:scheduler_hints": properties["scheduler_hints"]} if properties["scheduler_hints"] else {}
    version = await _version(context)
    try:
        with passing_refusals():
            answer = await context.cloud.compute.post(
                "/servers", {"server": server, **hints}, version=version
            )
    except Blocked as refusal:
        # Nova does not say which server has a volume, and only a named obstacle is removed.
        for volume_id in (each for each in block_devices.given_volumes(properties) if each in str(refusal)):
            await links.require_free(context.cloud, links.Link("", volume_id))
        raise
    return str(answer["server"]["id"])


async def find(context: ReadContext) -> list[str]:
    servers = await context.cloud.compute.listing(
        "/servers/detail", "servers", {"tags": context.token}, version=versions.READ
    )
    ours = [server for server in servers if context.token in server.get("tags", ())]
    return [server["id"] for server in sorted(ours, key=lambda server: server["created"])]


async def finish(context: Context) -> Json:
    server = await api.until_booted(context)
    volumes.note_unused(context, server)
    context.save(boot_failed=api.never_ran(server) or None)
    if api.status(server) == "ERROR":
        raise Failed(f"The server failed to boot: {api.fault(server)}")
    if not context.made and (made := block_devices.made_volumes(context.properties, server)):
        context.save(made_volumes=made)
    return await volumes.mark_doomed(context, server)


async def _version(context: Context) -> str:
    if context.properties["personality"]:
        return versions.TAGGED_BOOT
    # Some volumes and ports are refused without the newer ones, although the request is the same.
    return await versions.newest(
        context.cloud.compute,
        versions.PORT_RESOURCES,
        versions.VOLUME_TYPE,
        versions.MULTIATTACH,
        versions.TAGGED_BOOT,
    )


async def _networks(context: Context) -> Json:
    entries = networks.entries(context.properties)
    if not context.properties["networks"]:
        # With nothing to choose from, `auto` would build a network and a router that nobody asked for.
        return "auto" if await ports.usable_networks(context.cloud) else "none"
    if networks.ANY in entries:
        return "auto"
    return [_interface(context, index, entry) for index, entry in enumerate(entries)] or "none"


def _interface(context: Context, index: int, entry: Properties) -> dict[str, Json]:
    if port_id := entry.get("port") or context.parts.get(ports.key(index)):
        interface = {"port": port_id}
    else:
        interface = {"uuid": entry.get("network"), "fixed_ip": entry.get("fixed_ip")}
    return {key: value for key, value in (interface | {"tag": entry.get("tag")}).items() if value}
