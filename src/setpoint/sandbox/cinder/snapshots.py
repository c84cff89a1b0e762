"""Snapshots. A volume cannot be deleted while it has one."""

from setpoint.sandbox.cinder import base, limits, volumes
from setpoint.sandbox.cinder.base import LABELS, METADATA, invalid, route, touch
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Reply
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.schedule import transition
from setpoint.sandbox.core.store import Row

_SHOWN = ("id", "name", "description", "size", "status", "volume_id", "metadata", "created_at", "updated_at")


def get(call: Call, id: str) -> Row:
    return base.owned(call, call.cloud.snapshots, id)


def _view(call: Call, snapshot: Row) -> Row:
    call.notice(snapshot)
    return {name: snapshot[name] for name in _SHOWN}


@route("POST", "/snapshots")
def create_snapshot(call: Call) -> Reply:
    fields = {"volume_id": checks.text(), "force": checks.boolean, "metadata": checks.optional(METADATA)}
    given = checks.checked(
        "snapshot", call.section("snapshot"), checks.record(fields | LABELS, ["volume_id"])
    )
    return Reply(202, {"snapshot": _view(call, begin(call, given))})


def begin(call: Call, given: Row) -> Row:
    cloud, volume = call.cloud, volumes.get(call, given["volume_id"])
    if volume["status"] not in ("available", "in-use" if given.get("force", call.version >= 66) else ""):
        rule = f"Volume {volume['id']} status must be available"
        raise invalid("volume", f"{rule}, but current status is: {volume['status']}")
    limits.check_room(cloud, call.project_id, snapshots=1, gigabytes=volume["size"])
    inherited = {name: volume[name] for name in ("size", "volume_type_id", "availability_zone", "_image")}
    snapshot = cloud.snapshots.add(base.new_row(call, given) | inherited | {"volume_id": volume["id"]})
    cloud.schedule.start("snapshot.create", snapshot["id"])
    return snapshot


@transition("snapshot.create", fallible=True)
def _created(cloud: Cloud, job: Row) -> None:
    if snapshot := cloud.snapshots.get(job["id"]):
        touch(cloud, cloud.snapshots, snapshot, status="error" if job["failed"] else "available")


@route("GET", "/snapshots")
@route("GET", "/snapshots/detail")
def list_snapshots(call: Call) -> Row:
    return base.search(call, call.cloud.snapshots, ("volume_id", "name", "status"), _view)


@route("GET", "/snapshots/{}")
def show_snapshot(call: Call, id: str) -> Row:
    return {"snapshot": _view(call, get(call, id))}


@route("PUT", "/snapshots/{}")
def update_snapshot(call: Call, id: str) -> Row:
    given = checks.checked("snapshot", call.section("snapshot"), checks.record(LABELS))
    return {"snapshot": _view(call, touch(call.cloud, call.cloud.snapshots, get(call, id), **given))}


@route("DELETE", "/snapshots/{}")
def delete_snapshot(call: Call, id: str) -> Reply:
    snapshot = get(call, id)
    if snapshot["status"] not in ("available", "error"):
        raise invalid("snapshot", "Snapshot status must be available or error")
    touch(call.cloud, call.cloud.snapshots, snapshot, status="deleting")
    call.cloud.schedule.start("snapshot.delete", id)
    return Reply(202)


@transition("snapshot.delete")
def _deleted(cloud: Cloud, job: Row) -> None:
    if snapshot := cloud.snapshots.get(job["id"]):
        cloud.snapshots.remove(snapshot)
