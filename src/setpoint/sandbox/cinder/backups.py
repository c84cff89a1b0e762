"""Backups. One outlives its volume, and carries the volume's name and metadata in `_volume`."""

from setpoint.sandbox.cinder import attachments, base, limits, volumes
from setpoint.sandbox.cinder.base import LABELS, REFERENCE, invalid, route, touch
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Reply, links
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.schedule import transition
from setpoint.sandbox.core.store import Row

_SHOWN = ("description", "size", "status", "volume_id", "fail_reason", "created_at", "updated_at")


def _get(call: Call, id: str) -> Row:
    return base.owned(call, call.cloud.backups, id)


def _brief(call: Call, backup: Row) -> Row:
    return {"id": backup["id"], "name": backup["name"], "links": links(call, f"/backups/{backup['id']}")}


def _view(call: Call, backup: Row) -> Row:
    call.notice(backup)
    fixed = {"is_incremental": False, "has_dependent_backups": False, "snapshot_id": None}
    return _brief(call, backup) | {name: backup[name] for name in _SHOWN} | fixed


@route("POST", "/backups")
def create_backup(call: Call) -> Reply:
    fields = {"volume_id": checks.text(), "force": checks.boolean, "incremental": checks.one_of(False)}
    fields |= dict.fromkeys(("container", "snapshot_id"), checks.one_of(None))
    given = checks.checked("backup", call.section("backup"), checks.record(fields | LABELS, ["volume_id"]))
    cloud, volume = call.cloud, volumes.get(call, given["volume_id"])
    if volume["status"] not in ("available", "in-use" if given.get("force") else ""):
        raise invalid("volume", f"Volume to be backed up must be available, but it is {volume['status']}")
    limits.check_room(cloud, call.project_id, backups=1, backup_gigabytes=volume["size"])
    content = {"size": volume["size"], "_image": volume["_image"], "volume_id": volume["id"]}
    content["_volume"] = {name: volume[name] for name in ("name", "description", "metadata")}
    backup = cloud.backups.add(base.new_row(call, given) | content | {"fail_reason": None})
    touch(cloud, cloud.volumes, volume, status="backing-up")
    cloud.schedule.start("backup.create", backup["id"], shows_on=volume["id"])
    return Reply(202, {"backup": _brief(call, backup)})


@transition("backup.create", fallible=True)
def _created(cloud: Cloud, job: Row) -> None:
    backup = cloud.backups[job["id"]]
    reason = "The backup store could not be written." if job["failed"] else None
    touch(cloud, cloud.backups, backup, status="error" if reason else "available", fail_reason=reason)
    volume = cloud.volumes.get(backup["volume_id"])
    if volume and volume["status"] == "backing-up":
        touch(cloud, cloud.volumes, volume, status=attachments.resting_status(cloud, volume))


@route("GET", "/backups")
@route("GET", "/backups/detail")
def list_backups(call: Call) -> Row:
    view = _brief if call.path == "/backups" else _view
    return base.search(call, call.cloud.backups, ("volume_id", "name", "status"), view)


@route("GET", "/backups/{}")
def show_backup(call: Call, id: str) -> Row:
    return {"backup": _view(call, _get(call, id))}


@route("DELETE", "/backups/{}")
def delete_backup(call: Call, id: str) -> Reply:
    backup = _get(call, id)
    if backup["status"] not in ("available", "error"):
        raise invalid("backup", "Backup status must be available or error")
    call.cloud.backups.remove(backup)
    return Reply(202)


@route("POST", "/backups/{}/restore")
def restore_backup(call: Call, id: str) -> Reply:
    shape = checks.record({"volume_id": REFERENCE, "name": LABELS["name"]})
    cloud, backup, given = (
        call.cloud,
        _get(call, id),
        checks.checked("restore", call.section("restore"), shape),
    )
    if backup["status"] != "available":
        raise invalid("backup", "Backup status must be available")
    if given.get("volume_id"):
        volume = volumes.get(call, given["volume_id"])
        if volume["status"] != "available":
            raise invalid("volume", "Volume to be restored to must be available")
        if volume["size"] < backup["size"]:
            raise invalid("volume", f"size {volume['size']} is too small for a backup of {backup['size']}")
    else:
        volume = volumes.add(call, {"name": given.get("name"), "size": backup["size"]})
    touch(cloud, cloud.backups, backup, status="restoring")
    touch(cloud, cloud.volumes, volume, status="restoring-backup", _backup_id=None)
    cloud.schedule.start("backup.restore", volume["id"], shows_on=id, backup_id=id)
    return Reply(
        202, {"restore": {"backup_id": id, "volume_id": volume["id"], "volume_name": volume["name"]}}
    )


@transition("backup.restore", fallible=True)
def _restored(cloud: Cloud, job: Row) -> None:
    backup = touch(cloud, cloud.backups, cloud.backups[job["backup_id"]], status="available")
    volume = cloud.volumes.get(job["id"])
    if volume and job["failed"]:
        touch(cloud, cloud.volumes, volume, status="error_restoring")
    elif volume:
        labels = backup["_volume"] | {"metadata": volume["metadata"] | backup["_volume"]["metadata"]}
        content = {"_image": backup["_image"], "bootable": bool(backup["_image"]), "_backup_id": backup["id"]}
        touch(cloud, cloud.volumes, volume, status="available", **labels, **content)
