"""Actions on a volume: extend, retype, and its flags."""

from collections.abc import Callable

from setpoint.sandbox.cinder import attachments, base, limits, types, volumes
from setpoint.sandbox.cinder.base import invalid, route, touch
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row


def _require(volume: Row, purpose: str, *statuses: str) -> None:
    if volume["status"] not in statuses:
        rule = f"Volume {volume['id']} status must be {' or '.join(statuses)} to {purpose}"
        raise invalid("volume", f"{rule}, but current status is: {volume['status']}")


def _extend(call: Call, volume: Row, given: Row) -> None:
    cloud, size = call.cloud, given["new_size"]
    _require(volume, "extend", "available", *(["in-use"] if call.version >= 42 else []))
    if size <= volume["size"]:
        sizes = f"(current: {volume['size']}, extended: {size})"
        raise invalid("input received", f"New size for extend must be greater than current size {sizes}")
    limits.check_size(cloud, volume["project_id"], size)
    limits.check_room(cloud, volume["project_id"], gigabytes=size - volume["size"])
    touch(cloud, cloud.volumes, volume, status="extending")
    cloud.schedule.start("volume.extend", volume["id"], size=size)


@volumes.volume_transition("volume.extend", "extending")
def _extended(cloud: Cloud, volume: Row, job: Row) -> None:
    if job["failed"]:
        base.tell(cloud, volume, "extend volume:The storage failed to extend the volume.")
        touch(cloud, cloud.volumes, volume, status="error_extending")
    else:
        status = attachments.resting_status(cloud, volume)
        touch(cloud, cloud.volumes, volume, size=job["size"], status=status)


def _retype(call: Call, volume: Row, given: Row) -> None:
    cloud, kind = call.cloud, types.find(call.cloud, given["new_type"])
    if kind is None:
        raise invalid("input received", f"Invalid volume_type passed: {given['new_type']}")
    if kind["id"] == volume["volume_type_id"]:
        raise invalid("input received", "New volume_type must be different from the current one")
    same_sharing = types.is_multiattach(kind) == volume["multiattach"]
    _require(volume, "retype", "available", *(["in-use"] if same_sharing else []))
    touch(cloud, cloud.volumes, volume, status="retyping")
    cloud.schedule.start("volume.retype", volume["id"], type_id=kind["id"])


@volumes.volume_transition("volume.retype", "retyping")
def _retyped(cloud: Cloud, volume: Row, job: Row) -> None:
    kind = cloud.volume_types.get(job["type_id"])
    if kind and not job["failed"]:
        volume |= {"volume_type_id": kind["id"], "multiattach": types.is_multiattach(kind)}
    else:
        base.tell(cloud, volume, "retype volume:The volume would have to be migrated.")
    touch(cloud, cloud.volumes, volume, status=attachments.resting_status(cloud, volume))


def _set_read_only(call: Call, volume: Row, given: Row) -> None:
    _require(volume, "update readonly flag", "available")
    touch(call.cloud, call.cloud.volumes, volume, _flags={"readonly": str(given["readonly"])})


def _set_fields(call: Call, volume: Row, given: Row) -> None:
    touch(call.cloud, call.cloud.volumes, volume, **given)


def _reset_status(call: Call, volume: Row, given: Row) -> None:
    call.require_admin("volume_extension:volume_admin_actions:reset_status")
    _set_fields(call, volume, given)


# The first field of each is required.
_ACTIONS: dict[str, tuple[Callable[[Call, Row, Row], None], dict[str, checks.Check]]] = {
    "os-extend": (_extend, {"new_size": checks.integer(1)}),
    "os-retype": (
        _retype,
        {"new_type": checks.text(), "migration_policy": checks.one_of("never", "on-demand", None)},
    ),
    "os-update_readonly_flag": (_set_read_only, {"readonly": checks.boolean}),
    "os-set_bootable": (_set_fields, {"bootable": checks.boolean}),
    "os-reset_status": (_reset_status, {"status": checks.text()}),
}


@route("POST", "/volumes/{}/action")
def act(call: Call, id: str) -> Reply:
    name = next(iter(call.body), None) if isinstance(call.body, dict) else None
    if name not in _ACTIONS:
        raise Refusal(400, f"There is no such action: {name}")
    handler, fields = _ACTIONS[name]
    given = checks.checked(name, call.body[name], checks.record(fields, list(fields)[:1]))
    handler(call, volumes.get(call, id), given)
    return Reply(200 if name == "os-set_bootable" else 202)
