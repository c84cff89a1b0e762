"""The block devices of a boot request, and what becomes of a server's volumes."""

import itertools
import re
import string
from collections.abc import Collection

from setpoint.sandbox.cinder import attachments, snapshots, types, volumes
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, as_service
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.glance import visible_image
from setpoint.sandbox.nova.base import TAG, since

_ANY = {
    "device_name": checks.text(shortest=1, pattern=r"[a-zA-Z0-9._/-]+"),
    "volume_id": checks.identifier,
    "snapshot_id": checks.identifier,
    "volume_size": checks.integer(1),
    "delete_on_termination": checks.boolean,
    "virtual_name": checks.text(),
    "no_device": checks.anything,
}
_V2 = _ANY | {
    "uuid": checks.text(shortest=1),
    "source_type": checks.one_of("volume", "image", "snapshot", "blank"),
    "destination_type": checks.one_of("local", "volume"),
    "boot_index": checks.optional(checks.integer(-(2**31))),
    **dict.fromkeys(("guest_format", "device_type", "disk_bus"), checks.text()),
}


def fields(call: Call) -> dict[str, checks.Check]:
    newer = _V2 | since(call, 42, {"tag": TAG})
    newer |= since(call, 67, {"volume_type": checks.optional(checks.text())})
    return {
        "block_device_mapping": checks.list_of(checks.record(_ANY)),
        "block_device_mapping_v2": checks.list_of(checks.record(newer)),
    }


def requested(call: Call, given: Row, flavor: Row) -> list[Row]:
    """The volumes of a boot request, in the newer form, once they are seen to be possible."""
    if given.get("block_device_mapping") and given.get("block_device_mapping_v2"):
        raise Refusal(400, "Using different block_device_mapping syntaxes is not allowed in one request.")
    devices = given.get("block_device_mapping_v2") or [
        _from_legacy(device) for device in given.get("block_device_mapping", [])
    ]
    local = [device for device in devices if device.get("destination_type") != "volume"]
    wanted = [device for device in devices if device not in local]
    _check_local([device for device in local if device.get("source_type") == "blank"], flavor)
    order = [device["boot_index"] for device in wanted if (device.get("boot_index") or 0) > 0]
    roots = sum(device.get("boot_index") == 0 for device in wanted)
    if not (roots or given.get("imageRef")):
        raise _invalid("You specified no image and no bootable volume")
    legacy = not given.get("block_device_mapping_v2")
    has_image = bool(given.get("imageRef")) and (bool(local) or not roots) and not (legacy and roots)
    if roots + has_image != 1 or sorted(order) != list(range(1, len(order) + 1)):
        raise _invalid("Boot sequence for the instance and image/block device mapping is not valid")
    for device in wanted:
        _check_source(call, device)
    return sorted(wanted, key=lambda device: device.get("boot_index") != 0)


def _invalid(reason: str) -> Refusal:
    return Refusal(400, f"Block Device Mapping is Invalid: {reason}.")


def _from_legacy(device: Row) -> Row:
    source = "snapshot" if device.get("snapshot_id") else "volume"
    root = device.get("device_name", "").removeprefix("/dev/") == "vda"
    kind = {"source_type": source, "destination_type": "volume", "boot_index": 0 if root else -1}
    return device | kind | {"uuid": device.get(f"{source}_id")}


def _check_local(blanks: list[Row], flavor: Row) -> None:
    swaps = [device.get("volume_size", 0) for device in blanks if device.get("guest_format") == "swap"]
    if len(swaps) > 1:
        raise _invalid("More than one swap drive requested")
    if sum(swaps) > flavor["swap"]:
        raise Refusal(400, "Swap drive requested is larger than instance type allows.")
    if sum(device.get("volume_size", 0) for device in blanks) - sum(swaps) > flavor["ephemeral"]:
        raise Refusal(400, "Ephemeral disks requested are larger than the instance type allows.")


def _check_source(call: Call, device: Row) -> None:
    source, id = device.get("source_type"), device.get("uuid", "")
    if source in ("image", "blank") and not device.get("volume_size"):
        raise _invalid("A volume that is to be made needs a size")
    if device.get("volume_type") and not types.find(call.cloud, device["volume_type"]):
        raise Refusal(400, f"Volume type {device['volume_type']} could not be found.")
    if source == "image" and not visible_image(call, id):
        raise _invalid(f"failed to get image {id}")
    if source in ("snapshot", "volume"):
        try:
            row = (snapshots.get if source == "snapshot" else volumes.get)(call, id)
        except Refusal:
            raise _invalid(f"failed to get {source} {id}") from None
        if source == "volume" and device.get("boot_index") == 0 and not row["bootable"]:
            raise Refusal(400, f"Block Device {id} is not bootable.")


def reserve_given(call: Call, server: Row) -> None:
    """Name every device, and reserve the volumes that exist already."""
    devices = server["_devices"]
    root = next((device.get("device_name") for device in devices if device.get("boot_index") == 0), None)
    server["root_device_name"] = f"/dev/{(root or 'sda').removeprefix('/dev/')}"
    taken = {device["device_name"] for device in devices if device.get("device_name")}
    for device in devices:
        if device.get("boot_index") == 0:
            device["device_name"] = server["root_device_name"]
        elif name := device.get("device_name"):
            device["device_name"] = f"/dev/{name.removeprefix('/dev/')}"
        else:
            device["device_name"] = name_device(server, None, taken)
        taken.add(device["device_name"])
        if device["source_type"] == "volume":
            reserve(call, server, call.cloud.volumes[device["uuid"]], device)


def reserve(call: Call, server: Row, volume: Row, device: Row) -> Row:
    if volume["multiattach"] and call.version < 60:
        raise Refusal(400, "Multiattach volumes are only supported starting with compute API version 2.60.")
    return attachments.reserve(call.cloud, volume, server["id"], device)


def connect_all(cloud: Cloud, server: Row) -> None:
    """Make the volumes that do not exist yet, and attach them all."""
    owner = Call(cloud, server["project_id"], server["user_id"])
    for device in server["_devices"]:
        if device["source_type"] != "volume":
            source = {"image": "imageRef", "snapshot": "snapshot_id"}.get(device["source_type"])
            wanted = {"name": "", "size": device.get("volume_size"), "volume_type": device.get("volume_type")}
            volume = volumes.add(owner, wanted | ({source: device["uuid"]} if source else {}))
            attachments.reserve(cloud, cloud.volumes.save(volume, status="available"), server["id"], device)
    for link in cloud.attachments.find("server_id", server["id"]):
        attachments.complete(cloud, link, server["host"])


def let_go(cloud: Cloud, server: Row, *, keep_records: bool = False) -> None:
    """Detach every volume, and delete those with `delete_on_termination` that Cinder lets go."""
    for link in cloud.attachments.find("server_id", server["id"]):
        attachments.release(cloud, link, keep_record=keep_records)
        volume = cloud.volumes.get(link["volume_id"])
        if volume and link["delete_on_termination"] and volumes.can_delete(cloud, volume):
            volumes.begin_delete(as_service(cloud, server["project_id"]), volume)


def name_device(server: Row, asked: str | None, taken: Collection[str]) -> str:
    """A name like the root disk's, with the last letters that are asked for or else the first free ones."""
    prefix = server["root_device_name"].removesuffix(_letters(server["root_device_name"]))
    used = {_letters(name) for name in (server["root_device_name"], *taken)}
    if asked and _letters(asked) in used:
        raise Refusal(409, f"The supplied device path ({asked}) is in use.")
    pairs = map("".join, itertools.product(string.ascii_lowercase, repeat=2))
    free = (letters for letters in itertools.chain(string.ascii_lowercase, pairs) if letters not in used)
    return str(prefix + (_letters(asked) if asked else next(free)))


def _letters(device: str) -> str:
    return re.sub("^(/dev/)?x?[a-z]?d", "", device)
