"""Which combinations of a server's properties are refused."""

from collections.abc import Iterator

from setpoint.model.resource_type import Objection
from setpoint.model.values import Properties, Unknown, Value
from setpoint.resources.heat import agent
from setpoint.resources.nova.server import guest

_V1, _V2 = "block_device_mapping", "block_device_mapping_v2"
_VOLUME_SOURCES = ("volume_id", "snapshot_id", "image")


def check(properties: Properties) -> Iterator[Objection]:
    yield from _check_devices(properties)
    yield from _check_boot_source(properties)
    yield from _check_networks(properties)


def unsupported(properties: Properties) -> Iterator[Objection]:
    if guest.has_agent(properties):
        yield from agent.unsupported(properties)
    if _filled(properties["reservation_id"]):
        yield Objection("reservation_id is not supported: Nova chooses it.", ("reservation_id",))
    typed = any(_filled(device.get("volume_type")) for _, device in _items(properties, _V2))
    if typed and _filled(properties["personality"]):
        message = "No version of the compute API takes both personality and volume_type."
        yield Objection(message, ("personality",))


def _filled(value: Value) -> bool:
    """Whether the value is certain not to be empty. An unknown id is; an unknown attribute is not."""
    return value.attribute is None if isinstance(value, Unknown) else bool(value)


def _items(properties: Properties, key: str) -> list[tuple[int, Properties]]:
    """The entries of a list whose shape is known, with their indexes."""
    value = properties[key]
    entries = enumerate(value) if isinstance(value, list) else ()
    return [(index, entry) for index, entry in entries if isinstance(entry, dict)]


def _given(entry: Properties, *keys: str) -> list[str]:
    return [key for key in keys if entry.get(key) is not None]


def _check_devices(properties: Properties) -> Iterator[Objection]:
    if _items(properties, _V1) and _items(properties, _V2):
        yield Objection(f"Give {_V1} or {_V2}, not both.", (_V2,))
    for index, device in _items(properties, _V1):
        if len(_given(device, "volume_id", "snapshot_id")) != 1:
            yield Objection("A block device needs exactly one of volume_id and snapshot_id.", (_V1, index))
    for index, device in _items(properties, _V2):
        sources = _given(device, *_VOLUME_SOURCES, "swap_size")
        sources += _given(device, "ephemeral_size", "ephemeral_format")[:1]
        if len(sources) > 1:
            yield Objection(f"A block device has one source, not {' and '.join(sources)}.", (_V2, index))
        elif not sources:
            yield Objection(
                "A block device needs one of volume_id, snapshot_id, image, swap_size, "
                "ephemeral_size and ephemeral_format.",
                (_V2, index),
            )


def _check_boot_source(properties: Properties) -> Iterator[Objection]:
    for key in (_V1, _V2):
        value = properties[key]
        if isinstance(value, Unknown) or any(isinstance(device, Unknown) for device in value or ()):
            return
    v1, v2 = ([device for _, device in _items(properties, key)] for key in (_V1, _V2))
    certain = len(_given(properties, "image")) + sum(
        1 for device in v2 if _given(device, *_VOLUME_SOURCES) and device.get("boot_index") in (None, 0)
    )
    possible = any(isinstance(device.get("boot_index"), Unknown) for device in v2) or any(
        device.get("device_name") == "vda" or isinstance(device.get("device_name"), Unknown) for device in v1
    )
    if not certain and not possible:
        yield Objection("The server has nothing to boot from: give it an image or a bootable volume.")
    elif certain > 1:
        yield Objection(
            "The server has more than one thing to boot from. "
            "Set boot_index to -1 on each block device that is not the root disk.",
            (_V2,),
        )


def _check_networks(properties: Properties) -> Iterator[Objection]:
    entries = _items(properties, "networks")
    for index, entry in entries:
        for message in _faults_of_network(entry, alone=len(properties["networks"]) == 1):
            yield Objection(message, ("networks", index))
    if _filled(properties["security_groups"]) and any(_given(entry, "port") for _, entry in entries):
        yield Objection(
            "security_groups cannot be combined with a port in networks. Set them on the port.",
            ("security_groups",),
        )


def _faults_of_network(entry: Properties, alone: bool) -> Iterator[str]:
    places = _given(entry, "network", "port", "subnet")
    if not places and not entry.get("allocate_network"):
        yield "An entry of networks needs one of network, port, subnet and allocate_network."
    if _filled(entry.get("allocate_network")):
        if len(_given(entry, *entry)) > 1:
            yield "allocate_network cannot be combined with other keys."
        if not alone:
            yield "allocate_network must be the only entry of networks."
    if _filled(entry.get("fixed_ip")) and "port" in places:
        yield "fixed_ip cannot be combined with port. Set the address on the port."
    if _given(entry, "floating_ip") and places == ["network"] and not entry.get("port_extra_properties"):
        yield "floating_ip needs a port, a subnet or port_extra_properties beside network."
