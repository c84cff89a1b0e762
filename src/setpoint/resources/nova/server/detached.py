"""The block devices whose volumes have been detached by hand, and attaching those again.

As drift, such a device is shown without its source. No template may have that, so it is never mistaken
for a change of the devices, which replaces the server.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Json, Properties, same
from setpoint.resources.cinder import links
from setpoint.resources.cinder.volumes import fetch
from setpoint.resources.nova.server import api, block_devices, volumes

_DELETED = "deleted_volumes"
_NO_SOURCE = dict.fromkeys(("volume_id", "snapshot_id", "image"))


class Detached(NamedTuple):
    key: str
    device: Properties
    volume_id: str


def find(state: State, server: Mapping[str, Json]) -> Iterator[Detached]:
    if not state.made or not server or api.never_ran(server):
        return
    attached, made = block_devices.attached_volumes(server), state.data.get("made_volumes", ())
    is_recorded = len(made) == len(block_devices.new_volumes(state.properties))
    made_ids = iter(made if is_recorded else ())
    for key in block_devices.KEYS:
        for device in _devices(state.properties, key):
            is_new = device.get("snapshot_id") or device.get("image")
            volume_id = next(made_ids, None) if is_new else device.get("volume_id")
            if isinstance(volume_id, str) and volume_id and volume_id not in attached:
                yield Detached(key, device, volume_id)


async def observe(context: ReadContext, server: Mapping[str, Json]) -> dict[str, Json]:
    """What `drift` needs beside the server."""
    ids = [each.volume_id for each in find(context, server)]
    deleted = [each for each in ids if await fetch(context.cloud, each) is None]
    return {_DELETED: deleted} if deleted else {}


def drift(state: State) -> dict[str, Json]:
    """A device whose volume has been deleted too is left out, since nothing can be attached for it."""
    found = list(find(state, state.observed))
    gone = [each.device for each in found if each.volume_id in state.observed.get(_DELETED, ())]
    return {
        key: [
            _without_source(device) if any(each.device is device for each in found) else device
            for device in state.properties[key]
            if not any(each is device for each in gone)
        ]
        for key in {each.key for each in found}
    }


def is_only_change(key: str, before: Properties, after: Properties) -> bool:
    """Whether attaching the detached volumes again is all that it takes."""
    old, new = _devices(before, key), _devices(after, key)
    return 0 < len(old) == len(new) and all(
        same(was, wanted) or (same(was, _without_source(wanted)) and _is_attachable(key, wanted))
        for was, wanted in zip(old, new, strict=True)
    )


async def attach(context: Context, server: Json) -> None:
    for each in list(find(context, server)):
        if _is_attachable(each.key, each.device) and await fetch(context.cloud, each.volume_id):
            await links.require_free(context.cloud, _link(context, each))
            await links.request_attach(context.cloud, _link(context, each))
            await links.wait_attached(context, _link(context, each))
    server = await api.current(context)
    # Nova lists a volume from the start of its attachment, which an interrupted try may have begun.
    for volume_id in block_devices.attached_volumes(server).keys() & _declared_ids(context):
        await links.wait_attached(context, links.Link(context.id, volume_id))
    await volumes.mark_doomed(context, server)


def _declared_ids(state: State) -> set[Json]:
    return {*block_devices.given_volumes(state.properties), *state.data.get("made_volumes", ())}


def _link(context: Context, detached: Detached) -> links.Link:
    name = detached.device.get("device_name")
    return links.Link(context.id, detached.volume_id, name and f"/dev/{name.removeprefix('/dev/')}")


def _devices(properties: Properties, key: str) -> list[Properties]:
    value = properties.get(key)
    return value if isinstance(value, list) and all(isinstance(each, dict) for each in value) else []


def _without_source(device: Properties) -> dict[str, Json]:
    return {key: _NO_SOURCE.get(key, value) for key, value in device.items()}


def _is_attachable(key: str, device: Properties) -> bool:
    """Only a boot gives a server its root disk, a CD-ROM, or a disk on a bus of the template's choice."""
    if key == "block_device_mapping":
        return device["device_name"] not in block_devices.ROOT_DEVICES
    is_plain = device.get("device_type") != "cdrom" and device.get("disk_bus") in (None, "virtio")
    return is_plain and bool(device.get("boot_index"))
