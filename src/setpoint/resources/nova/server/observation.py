"""What is kept of a server as `observed`, and the attributes and drift that follow from it."""

import asyncio
from collections.abc import Mapping, Sequence

from setpoint.model.cloud import Cloud, CloudError, NoAnswer
from setpoint.model.marks import MARK
from setpoint.model.prefetch import Prefetched
from setpoint.model.steps import ReadContext, State
from setpoint.model.values import Json, Properties, Value
from setpoint.resources import prefetch
from setpoint.resources.nova import versions
from setpoint.resources.nova.server import (
    api,
    detached,
    guest,
    interfaces,
    networks,
    port_settings,
    ports,
    recorded_addresses,
    security,
)
from setpoint.resources.rest_tokens import INSTANCE_TOKEN

_CONSOLES = {
    "novnc": "vnc",
    "xvpvnc": "vnc",
    "spice-html5": "spice",
    "rdp-html5": "rdp",
    "serial": "serial",
    "webmks": "mks",
}
_USER_DATA = "OS-EXT-SRV-ATTR:user_data"


def observe(state: State, server: Mapping[str, Json], addresses: list[Json]) -> dict[str, Json]:
    kept = {key: value for key, value in _without_token(server).items() if key != _USER_DATA}
    return kept | {"wiring": addresses, ports.INHERITED: ports.inherited(state)}


async def prefetched(cloud: Cloud, contexts: Sequence[ReadContext]) -> list[Prefetched]:
    """The servers and their ports."""
    by_server: dict[str, list[Json]] = {each.id: [] for each in contexts}
    servers, attached = await asyncio.gather(
        prefetch.servers(cloud, (each.token for each in contexts)),
        prefetch.in_neutron(cloud, "/ports", "ports", "device_id", by_server),
    )
    for port in attached:
        by_server.get(port["device_id"], []).append(port)
    listed = (
        Prefetched("network", "/ports", found, {"device_id": id_})
        for id_, found in by_server.items()
        if found
    )
    return [*prefetch.as_shown("compute", "/servers", "server", servers, versions.READ), *listed]


async def read(context: ReadContext, wanted: frozenset[str]) -> dict[str, Json] | None:
    server = await api.fetch(context.cloud, context.id)
    if server is None:
        return None
    addresses = context.observed.get("wiring") or await recorded_addresses.record(context, server)
    observed = observe(context, server, addresses)
    makers = tuple(
        tag for tag in server.get("tags", ()) if INSTANCE_TOKEN.fullmatch(tag) and tag != context.token
    )
    if makers and not context.observed:
        attached = await ports.attached(context.cloud, context.id)
        observed[ports.INHERITED] = [one["id"] for one in attached if one["description"].startswith(makers)]
    is_wired = context.properties["networks"] or context.properties["security_groups"]
    if not wanted and is_wired and not api.never_ran(server):
        observed |= await _interfaces(context)
    if not wanted:
        observed |= await detached.observe(context, server)
    observed["live"] = {name: await _LIVE[name](context, observed) for name in sorted(wanted & _LIVE.keys())}
    return observed


def attribute(state: State, name: str) -> Value:
    observed, addresses = state.observed, state.observed.get("wiring", [])
    match name:
        case "name":
            return state.properties["name"] or state.physical_name
        case "networks":
            return recorded_addresses.by_network(addresses, [address["addr"] for address in addresses])
        case "first_address":
            return recorded_addresses.first_address(addresses)
        case "instance_name":
            return observed.get("OS-EXT-SRV-ATTR:instance_name")
    return observed.get("live", {}).get(name) if name in _LIVE else observed.get(name)


def drift(state: State) -> Properties:
    return {**_changed_settings(state), **detached.drift(state)}


def _changed_settings(state: State) -> Properties:
    declared, server = state.properties, state.observed
    live: dict[str, Json] = {}
    if declared["name"] and declared["name"].strip() != server["name"]:
        live["name"] = server["name"]
    if declared["flavor"] != server["flavor"]["id"]:
        live["flavor"] = server["flavor"]["id"]
    if declared["image"] and server["image"] and declared["image"] != server["image"]["id"]:
        live["image"] = server["image"]["id"]
    items = guest.metadata(declared["metadata"])
    if not items.items() <= server["metadata"].items():
        live["metadata"] = {key: value for key, value in server["metadata"].items() if key in items}
    if not set(declared["tags"] or ()) <= set(server["tags"]):
        live["tags"] = [tag for tag in declared["tags"] if tag in server["tags"]]
    broken, unguarded = server.get("broken_interfaces") or (), server.get("unguarded_interfaces") or {}
    if broken or unguarded:
        entries = enumerate(declared["networks"] or [networks.ANY])
        live["networks"] = [
            {**entry, **unguarded.get(str(index), {})} for index, entry in entries if index not in broken
        ]
    return live


def actual(state: State) -> Properties:
    """The settings that `drift` compares, and what else Nova shows."""
    declared, server = state.properties, state.observed
    compared = {key: declared[key] for key in ("name", "flavor", "image", "metadata", "tags", "networks")}
    shown = {"key_name": server.get("key_name"), "config_drive": bool(server.get("config_drive"))}
    if not server["image"]:
        shown["image"] = None
    if ":" not in (declared["availability_zone"] or ":"):  # Otherwise it names a host too.
        shown["availability_zone"] = server.get("OS-EXT-AZ:availability_zone")
    return {
        **{key: value for key, value in (compared | shown).items() if declared[key]},
        **_changed_settings(state),
    }


def _without_token(server: Mapping[str, Json]) -> dict[str, Json]:
    """Any instance's token is removed, since an adopted server carries that of the one that made it."""
    tags = server.get("tags", ())
    return {
        **server,
        "tags": [tag for tag in tags if not (INSTANCE_TOKEN.fullmatch(tag) or MARK.fullmatch(tag))],
    }


async def _interfaces(context: ReadContext) -> dict[str, Json]:
    """The indexes of the entries that no port serves, and by index any lost floating IP or security."""
    entries = networks.entries(context.properties)
    attached = await ports.attached(context.cloud, context.id)
    paired = networks.pair(entries, attached, interfaces.served(context))
    with_address = [port for index, port in paired.items() if entries[index].get("floating_ip")]
    linked = {(one["id"], one["port_id"]) for one in await ports.floating_ips(context.cloud, with_address)}

    broken = [
        index
        for index, entry in enumerate(entries)
        if index not in paired or port_settings.has_drifted(paired[index], entry)
    ]
    changed = {
        str(index): await security.drifted(context, port, entries[index]) for index, port in paired.items()
    }
    for index, port in paired.items():
        if (floating_ip := entries[index].get("floating_ip")) and (floating_ip, port["id"]) not in linked:
            changed[str(index)]["floating_ip"] = None
    return {
        "broken_interfaces": broken if context.properties["networks"] else [],
        "unguarded_interfaces": {index: fields for index, fields in changed.items() if fields},
    }


async def _addresses(context: ReadContext, observed: Json) -> Json:
    return await recorded_addresses.detailed(context, observed["wiring"])


async def _console_urls(context: ReadContext, observed: Json) -> Json:
    urls = {}
    for kind, protocol in _CONSOLES.items():
        try:
            answer = await context.cloud.compute.post(
                api.path(context.id, "remote-consoles"),
                {"remote_console": {"protocol": protocol, "type": kind}},
                version=versions.CONSOLES,
                changes=False,
            )
            urls[kind] = answer["remote_console"]["url"]
        except CloudError as error:
            # A cloud offers few of them, and one that it lacks must not hide the others.
            reason = "The cloud gave no answer" if isinstance(error, NoAnswer) else error.message
            urls[kind] = f"No {kind} console: {reason}"
    return urls


async def _collect_config(context: ReadContext, observed: Json) -> Json:
    return guest.own_metadata(context, ()).get("os-collect-config", {})


async def _show(context: ReadContext, observed: Json) -> Json:
    version = await versions.newest(context.cloud.compute, *versions.SERVER_FIELDS)
    server = api.existing(await api.fetch(context.cloud, context.id, version))
    return _without_token(server) | {"os_collect_config": await _collect_config(context, observed)}


_LIVE = {
    "addresses": _addresses,
    "console_urls": _console_urls,
    "os_collect_config": _collect_config,
    "show": _show,
}
