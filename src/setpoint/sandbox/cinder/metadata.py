"""A volume's metadata. Flags such as `readonly` show with the volume, but not here."""

from setpoint.sandbox.cinder import volumes
from setpoint.sandbox.cinder.base import METADATA, route, touch
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.store import Row


@route("GET", "/volumes/{}/metadata")
def list_metadata(call: Call, id: str) -> Row:
    return {"metadata": volumes.get(call, id)["metadata"]}


@route("POST", "/volumes/{}/metadata")
@route("PUT", "/volumes/{}/metadata")
def write_metadata(call: Call, id: str) -> Row:
    given, volume = checks.checked("metadata", call.section("metadata"), METADATA), volumes.get(call, id)
    metadata = (volume["metadata"] if call.method == "POST" else {}) | given
    return {"metadata": touch(call.cloud, call.cloud.volumes, volume, metadata=metadata)["metadata"]}


@route("DELETE", "/volumes/{}/metadata/{}")
def delete_item(call: Call, id: str, key: str) -> Reply:
    volume = volumes.get(call, id)
    if volume["metadata"].pop(key, None) is None:
        raise Refusal(404, f"Volume {id} has no metadata with key {key}.")
    touch(call.cloud, call.cloud.volumes, volume)
    return Reply(200)
