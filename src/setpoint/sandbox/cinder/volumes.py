"""Making, showing, listing and deleting volumes."""

import ast
from collections.abc import Callable

from setpoint.sandbox.cinder import attachments, base, limits, types
from setpoint.sandbox.cinder.base import LABELS, METADATA, REFERENCE, invalid, route, touch
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply, links
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.schedule import Finish, transition
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.glance import visible_image

_SOURCES = ("imageRef", "snapshot_id", "source_volid", "backup_id")
_DELETABLE = ("available", "error", "error_restoring", "error_extending")
_SHOWN = (
    *("id", "name", "description", "size", "status", "availability_zone", "created_at", "updated_at"),
    *("snapshot_id", "source_volid", "user_id", "multiattach"),
)


def get(call: Call, id: str) -> Row:
    return base.owned(call, call.cloud.volumes, id)


def view(call: Call, volume: Row) -> Row:
    cloud = call.cloud
    call.notice(volume)
    shown = {name: volume[name] for name in _SHOWN} | {
        "volume_type": cloud.volume_types[volume["volume_type_id"]]["name"],
        "metadata": volume["metadata"] | volume["_flags"],
        "bootable": str(volume["bootable"]).lower(),
        "attachments": [_attachment(call, link) for link in attachments.of(cloud, volume, "attached")],
        "links": links(call, f"/volumes/{volume['id']}"),
        "encrypted": False,
        "replication_status": None,
        "consistencygroup_id": None,
    }
    if call.method == "GET":
        shown["os-vol-tenant-attr:tenant_id"] = volume["project_id"]
        shown |= {"volume_image_metadata": volume["_image"]} if volume["_image"] else {}
    return shown | ({"volume_type_id": volume["volume_type_id"]} if call.version >= 63 else {})


def _attachment(call: Call, link: Row) -> Row:
    shown = {name: link[name] for name in ("volume_id", "server_id", "device", "attached_at")}
    host = link["host"] if call.admin else None
    return shown | {"id": link["volume_id"], "attachment_id": link["id"], "host_name": host}


def image_metadata(image: Row) -> dict[str, str]:
    names = ("checksum", "container_format", "disk_format", "min_disk", "min_ram", "size")
    return {"image_id": image["id"], "image_name": image["name"]} | {name: str(image[name]) for name in names}


def add(call: Call, given: Row) -> Row:
    """Store a volume that is `creating`, if its source and the quotas allow it."""
    cloud, origin = call.cloud, _origin(call, given)
    size = given.get("size") or origin.get("size")
    if not size:
        raise invalid("input received", "Volume size must be an integer and greater than 0")
    if size < origin.get("least", origin.get("size", 1)):
        raise invalid("input received", f"Volume size '{size}'GB cannot be smaller than its source")
    kind = types.get(cloud, given.get("volume_type") or origin.get("volume_type_id") or types.DEFAULT)
    zone = given.get("availability_zone") or origin.get("availability_zone") or "nova"
    if not cloud.volume_zones.get(zone):
        raise Refusal(400, f"Availability zone '{zone}' is invalid.")
    limits.check_size(cloud, call.project_id, size)
    limits.check_room(cloud, call.project_id, gigabytes=size, volumes=1)
    volume = base.new_row(call, given) | {name: given.get(name) for name in ("snapshot_id", "source_volid")}
    volume |= {"size": size, "availability_zone": zone, "volume_type_id": kind["id"], "_flags": {}}
    volume |= {"bootable": bool(origin.get("_image")), "_image": origin.get("_image", {})}
    return cloud.volumes.add(volume | {"multiattach": types.is_multiattach(kind)})


def _origin(call: Call, given: Row) -> Row:
    """What the new volume takes from its source."""
    cloud, sources = call.cloud, [name for name in _SOURCES if given.get(name)]
    if len(sources) > 1:
        raise invalid("input received", f"May specify only one of {', '.join(_SOURCES)}")
    if not sources:
        return {}
    id = given[sources[0]]
    if sources == ["imageRef"]:
        image = visible_image(call, id) or cloud.images.first("name", id)
        if image is None or not visible_image(call, image["id"]):
            raise Refusal(400, "Invalid image identifier or unable to access requested image.")
        if image["status"] != "active":
            raise invalid("input received", f"Image {id} is not active")
        return {"least": image["min_disk"], "_image": image_metadata(image)}
    table = {"snapshot_id": cloud.snapshots, "source_volid": cloud.volumes, "backup_id": cloud.backups}
    source = base.owned(call, table[sources[0]], id)
    if source["status"] not in ("available", "in-use"):
        raise invalid(
            table[sources[0]].kind, f"the source's status must be available, not {source['status']}"
        )
    return source


@route("POST", "/volumes")
def create_volume(call: Call) -> Reply:
    fields = {"size": checks.optional(checks.integer(1)), "metadata": checks.optional(METADATA), **LABELS}
    fields |= dict.fromkeys((*_SOURCES, "volume_type", "availability_zone"), REFERENCE)
    given = checks.checked("volume", call.section("volume"), checks.record(fields, closed=False))
    if given.get("multiattach"):
        raise Refusal(400, "multiattach parameter has been removed. Use a volume type that allows it.")
    if call.version < 47:
        given.pop("backup_id", None)
    volume = add(call, given)
    call.cloud.schedule.start("volume.create", volume["id"], backup_id=given.get("backup_id"))
    return Reply(202, {"volume": view(call, volume)})


def volume_transition(name: str, status: str) -> Callable[[Callable[[Cloud, Row, Row], None]], Finish]:
    """Register what ends work on a volume. It is skipped if the volume no longer has this status."""

    def register(end: Callable[[Cloud, Row, Row], None]) -> Finish:
        def finish(cloud: Cloud, job: Row) -> None:
            volume = cloud.volumes.get(job["id"])
            if volume and volume["status"] == status:
                end(cloud, volume, job)

        return transition(name, fallible=True)(finish)

    return register


@volume_transition("volume.create", "creating")
def _created(cloud: Cloud, volume: Row, job: Row) -> None:
    if job["failed"]:
        base.tell(cloud, volume, "schedule allocate volume:Could not find any available weighted backend.")
    elif backup := cloud.backups.get(job["backup_id"]):
        volume["metadata"] = dict(backup["_volume"]["metadata"] or volume["metadata"])
        volume["_backup_id"] = backup["id"]
    touch(cloud, cloud.volumes, volume, status="error" if job["failed"] else "available")


@route("GET", "/volumes")
@route("GET", "/volumes/detail")
def list_volumes(call: Call) -> Row:
    def brief(call: Call, volume: Row) -> Row:
        return {"id": volume["id"], "name": volume["name"], "links": links(call, f"/volumes/{volume['id']}")}

    rows = None
    if wanted := checks.checked("metadata", call.param("metadata") or "{}", _metadata_filter):
        candidates = call.cloud.volumes.find("metadata", "=".join(next(iter(wanted.items()))))
        rows = [volume for volume in candidates if wanted.items() <= volume["metadata"].items()]
    filters = ("name", "status", "availability_zone", "bootable", "size")
    return base.search(call, call.cloud.volumes, filters, brief if call.path == "/volumes" else view, rows)


def _metadata_filter(text: str) -> object:
    """Clients send it as JSON or as Python writes it."""
    try:
        return METADATA(ast.literal_eval(text))
    except (SyntaxError, TypeError, RecursionError, MemoryError):
        raise ValueError("it is not a map") from None


@route("GET", "/volumes/{}")
def show_volume(call: Call, id: str) -> Row:
    return {"volume": view(call, get(call, id))}


@route("PUT", "/volumes/{}")
def update_volume(call: Call, id: str) -> Row:
    changes = checks.checked("volume", call.section("volume"), checks.record(LABELS | {"metadata": METADATA}))
    return {"volume": view(call, touch(call.cloud, call.cloud.volumes, get(call, id), **changes))}


def can_delete(cloud: Cloud, volume: Row) -> bool:
    return volume["status"] in _DELETABLE and not (
        attachments.of(cloud, volume, "attached") or cloud.snapshots.count("volume_id", volume["id"])
    )


def begin_delete(call: Call, volume: Row) -> None:
    touch(call.cloud, call.cloud.volumes, volume, status="deleting")
    call.cloud.schedule.start("volume.delete", volume["id"])


@route("DELETE", "/volumes/{}")
def delete_volume(call: Call, id: str) -> Reply:
    volume = get(call, id)
    for snapshot in call.cloud.snapshots.find("volume_id", id) if call.flag("cascade") else ():
        call.cloud.snapshots.remove(snapshot)
    if not can_delete(call.cloud, volume):
        rule = f"Volume status must be {' or '.join(_DELETABLE)}"
        raise invalid("volume", f"{rule}, and it must not be attached or have snapshots")
    begin_delete(call, volume)
    return Reply(202)


@volume_transition("volume.delete", "deleting")
def _deleted(cloud: Cloud, volume: Row, job: Row) -> None:
    if job["failed"]:
        touch(cloud, cloud.volumes, volume, status="error_deleting")
    else:
        cloud.volumes.remove(volume)
