"""The links between volumes and servers, which Nova asks for, and the volume status that follows from them.

One row is both Nova's block device and Cinder's attachment. Its `status` is `reserved`, `attached`, or
`detached` if only Nova still knows of it, as after a failed boot.
"""

from setpoint.sandbox.cinder.base import invalid, touch
from setpoint.sandbox.core.clock import NAIVE
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.store import Row


def of(cloud: Cloud, volume: Row, *statuses: str) -> list[Row]:
    return [link for link in cloud.attachments.find("volume_id", volume["id"]) if link["status"] in statuses]


def reserve(cloud: Cloud, volume: Row, server_id: str, device: Row) -> Row:
    allowed = ("available", "in-use") if volume["multiattach"] else ("available",)
    if volume["status"] not in allowed:
        reason = f"Volume {volume['id']} status must be {' or '.join(allowed)} to reserve"
        raise invalid("volume", f"{reason}, but the current status is {volume['status']}")
    touch(cloud, cloud.volumes, volume, status="reserved")
    ends = {"server_id": server_id, "volume_id": volume["id"], "project_id": volume["project_id"]}
    options = {name: device.get(name) for name in ("boot_index", "tag")}
    options["delete_on_termination"] = bool(device.get("delete_on_termination"))
    state = {"status": "reserved", "device": device["device_name"], "host": None, "attached_at": None}
    return cloud.attachments.add({"id": new_id(), **ends, **options, **state})


def complete(cloud: Cloud, link: Row, host: str | None) -> None:
    cloud.attachments.save(link, status="attached", host=host, attached_at=cloud.clock.stamp(NAIVE))
    _settle(cloud, link["volume_id"])


def begin_detaching(cloud: Cloud, volume: Row) -> None:
    if volume["status"] != "in-use":
        raise invalid("volume", "Unable to detach volume. Volume status must be 'in-use'")
    touch(cloud, cloud.volumes, volume, status="detaching")


def release(cloud: Cloud, link: Row, *, keep_record: bool = False) -> None:
    held = link["status"] != "detached"
    if keep_record:
        cloud.attachments.save(link, status="detached")
    else:
        cloud.attachments.remove(link)
    if held:
        _settle(cloud, link["volume_id"])


def resting_status(cloud: Cloud, volume: Row) -> str:
    if of(cloud, volume, "attached"):
        return "in-use"
    return "reserved" if of(cloud, volume, "reserved") else "available"


def _settle(cloud: Cloud, volume_id: str) -> None:
    volume = cloud.volumes.get(volume_id)
    if volume and volume["status"] in ("reserved", "in-use", "detaching"):
        touch(cloud, cloud.volumes, volume, status=resting_status(cloud, volume))
