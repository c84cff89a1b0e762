"""Objects. In a container with `X-Versions-Location`, a PUT keeps the old one and a DELETE restores it."""

import base64
import hashlib

from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.clock import stamp
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.swift import base
from setpoint.sandbox.swift.base import Place

_LONGEST_NAME = 1024
_TICK = 1e-5


def show(call: Call, place: Place) -> Reply:
    if (row := base.table(call, "object").get(place.id)) is None:
        raise base.not_found()
    headers = {"etag": row["hash"], "content-type": row["content_type"], "x-timestamp": row["timestamp"]}
    headers |= {} if "temp_url_sig" in call.query else row["headers"]
    return Reply(200, base64.b64decode(row["content"]), headers)


def create(call: Call, place: Place) -> Reply:
    archive = _archive(call, place)
    if len(place.object.encode()) > _LONGEST_NAME:
        raise Refusal(400, f"Object name length is longer than {_LONGEST_NAME}")
    fields = {
        "content": base64.b64encode(call.body).decode(),
        "bytes": len(call.body),
        "hash": hashlib.md5(call.body, usedforsecurity=False).hexdigest(),
        "content_type": call.headers.get("content-type", "application/octet-stream"),
        "headers": base.labelled(call, "object", {}),
    }
    if archive and (old := base.table(call, "object").get(place.id)):
        if base.table(call, "container").get(archive.container_id) is None:
            raise Refusal(412, "A precondition for this request was not met.")
        _store(call, archive._replace(object=archive.object + old["timestamp"]), old)
    _store(call, place, fields)
    return Reply(201, None, {"etag": str(fields["hash"])})


def delete(call: Call, place: Place) -> Reply:
    archive, objects = _archive(call, place), base.table(call, "object")
    held = base.children(call, "object", archive.container_id) if archive else []
    if versions := [row for row in held if archive and row["name"].startswith(archive.object)]:
        _store(call, place, versions[-1])
    if (row := versions[-1] if versions else objects.get(place.id)) is None:
        raise base.not_found()
    objects.remove(row)
    return Reply(204)


def _archive(call: Call, place: Place) -> Place | None:
    """Where its earlier versions are, with the start of their names."""
    name = base.container(call, place)["headers"].get("x-versions-location")
    return Place(place.account, name, f"{len(place.object.encode()):03x}{place.object}/") if name else None


def _store(call: Call, place: Place, fields: Row) -> None:
    objects, now = base.table(call, "object"), call.cloud.clock.now()
    if old := objects.get(place.id):
        now = max(now, float(old["timestamp"]) + _TICK)
        objects.remove(old)
    moment = {"timestamp": f"{now:016.5f}", "last_modified": stamp(now, "%Y-%m-%dT%H:%M:%S.%f")}
    objects.add(fields | moment | {"id": place.id, "parent": place.container_id, "name": place.object})
