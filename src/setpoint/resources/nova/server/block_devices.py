"""What a server's two block device properties mean."""

from collections.abc import Mapping

from setpoint.model.values import Json, Properties, Unknown, Value

KEYS = ("block_device_mapping", "block_device_mapping_v2")
ROOT_DEVICES = ("vda", "/dev/vda")
_SOURCES = {"volume_id": "volume", "snapshot_id": "snapshot", "image": "image"}
_OPTIONS = ("device_type", "disk_bus", "boot_index", "volume_size", "delete_on_termination", "volume_type")


def declared(properties: Properties) -> list[Properties]:
    """The devices of both properties. What is not known yet counts as one that names some volume."""
    devices: list[Value] = []
    for key in KEYS:
        value = properties.get(key) or []
        devices += value if isinstance(value, list) else [value]
    return [{"volume_id": device} if isinstance(device, Unknown) else device for device in devices]


def given_volumes(properties: Properties) -> list[Value]:
    """The volumes that exist before the server does."""
    return [device["volume_id"] for device in declared(properties) if device.get("volume_id")]


def doomed_volumes(properties: Properties) -> list[Value]:
    """The `given_volumes` that are to be deleted with the server."""
    devices = declared(properties)
    return [one["volume_id"] for one in devices if one.get("volume_id") and one.get("delete_on_termination")]


def new_volumes(properties: Properties) -> list[Properties]:
    """The devices for which Nova makes a volume."""
    return [device for device in declared(properties) if device.get("snapshot_id") or device.get("image")]


def attached_volumes(server: Mapping[str, Json]) -> dict[str, bool]:
    """Each volume's id, and whether Nova will delete it with the server."""
    volumes = server.get("os-extended-volumes:volumes_attached") or []
    return {volume["id"]: bool(volume.get("delete_on_termination")) for volume in volumes}


def made_volumes(properties: Properties, server: Mapping[str, Json]) -> list[str]:
    """The ids of the `new_volumes`. Nova lists a server's volumes in the order of their attachment."""
    given = given_volumes(properties)
    return [each for each in attached_volumes(server) if each not in given][: len(new_volumes(properties))]


def request(properties: Properties) -> dict[str, Json]:
    """The block devices of a boot request. It marks no given volume, which a failed boot would delete."""
    devices = [
        {**device, "delete_on_termination": False} if device.get("volume_id") else device
        for device in declared(properties)
    ]
    if not devices:
        return {}
    if properties["block_device_mapping"]:
        return {"block_device_mapping": [{key: one[key] for key in one if one[key]} for one in devices]}
    mappings = [_mapping(device) for device in devices]
    if properties["image"]:
        root = _mapping({"image": properties["image"], "delete_on_termination": True})
        mappings.insert(0, root | {"destination_type": "local"})
    return {"block_device_mapping_v2": mappings}


def _mapping(device: Properties) -> dict[str, Json]:
    mapping: dict[str, Json]
    if source := next((key for key in _SOURCES if device.get(key)), None):
        mapping = {
            "uuid": device[source],
            "source_type": _SOURCES[source],
            "destination_type": "volume",
            "boot_index": 0,
            "delete_on_termination": False,
        }
    else:
        mapping = {
            "source_type": "blank",
            "destination_type": "local",
            "boot_index": -1,
            "delete_on_termination": True,
            "guest_format": "swap" if device.get("swap_size") else device.get("ephemeral_format"),
            "volume_size": device.get("swap_size") or device.get("ephemeral_size"),
        }
    mapping |= {key: device[key] for key in ("device_name", *_OPTIONS) if device.get(key) is not None}
    return {key: value for key, value in mapping.items() if value not in (None, "")}
