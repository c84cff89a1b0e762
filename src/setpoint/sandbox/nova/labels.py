"""A server's metadata and tags."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import limits, states
from setpoint.sandbox.nova.base import METADATA, TAGS, needs_version, route

_STATES = ("active", "paused", "suspended", "stopped")


def _set_metadata(call: Call, server: Row, metadata: Row, verb: str = "update metadata") -> Row:
    states.require(call, server, verb, _STATES, idle=False)
    limits.check_metadata(call, metadata)
    return {"metadata": states.save(call.cloud, server, metadata=metadata)["metadata"]}


def _item(server: Row, key: str) -> Row:
    if key not in server["metadata"]:
        raise Refusal(404, "Metadata item was not found")
    return {"meta": {key: server["metadata"][key]}}


@route("GET", "/servers/{}/metadata")
def list_metadata(call: Call, id: str) -> Row:
    return {"metadata": states.get(call, id)["metadata"]}


@route("POST", "/servers/{}/metadata")
@route("PUT", "/servers/{}/metadata")
def write_metadata(call: Call, id: str) -> Row:
    given, server = checks.checked("metadata", call.section("metadata"), METADATA), states.get(call, id)
    return _set_metadata(call, server, (server["metadata"] if call.method == "POST" else {}) | given)


@route("GET", "/servers/{}/metadata/{}")
def show_item(call: Call, id: str, key: str) -> Row:
    return _item(states.get(call, id), key)


@route("PUT", "/servers/{}/metadata/{}")
def write_item(call: Call, id: str, key: str) -> Row:
    given, server = checks.checked("meta", call.section("meta"), METADATA), states.get(call, id)
    if list(given) != [key]:
        raise Refusal(400, "Request body and URI mismatch")
    _set_metadata(call, server, server["metadata"] | given)
    return {"meta": given}


@route("DELETE", "/servers/{}/metadata/{}")
def delete_item(call: Call, id: str, key: str) -> Reply:
    server = states.get(call, id)
    _item(server, key)
    rest = {name: value for name, value in server["metadata"].items() if name != key}
    _set_metadata(call, server, rest, "delete metadata")
    return Reply(204)


def _tagged(call: Call, id: str, tag: str | None = None) -> Row:
    needs_version(call, 26)
    server = states.get(call, id)
    if tag is not None and tag not in server["tags"]:
        raise Refusal(404, f"Server {id} has no tag '{tag}'")
    return server


def _set_tags(call: Call, server: Row, tags: object) -> Row:
    unique = sorted(set(checks.checked("tags", tags, TAGS)))
    states.require(call, server, "update tag", _STATES, idle=False, unlocked=False)
    return {"tags": call.cloud.servers.save(server, tags=unique)["tags"]}


@route("GET", "/servers/{}/tags")
def list_tags(call: Call, id: str) -> Row:
    return {"tags": _tagged(call, id)["tags"]}


@route("PUT", "/servers/{}/tags")
def replace_tags(call: Call, id: str) -> Row:
    server = _tagged(call, id)
    body = checks.checked("tags", call.body, checks.record({"tags": checks.anything}, ["tags"]))
    return _set_tags(call, server, body["tags"])


@route("DELETE", "/servers/{}/tags")
def clear_tags(call: Call, id: str) -> Reply:
    _set_tags(call, _tagged(call, id), [])
    return Reply(204)


@route("GET", "/servers/{}/tags/{}")
def has_tag(call: Call, id: str, tag: str) -> Reply:
    _tagged(call, id, tag)
    return Reply(204)


@route("PUT", "/servers/{}/tags/{}")
def add_tag(call: Call, id: str, tag: str) -> Reply:
    server = _tagged(call, id)
    status = 204 if tag in server["tags"] else 201
    _set_tags(call, server, list({*server["tags"], tag}))
    return Reply(status)


@route("DELETE", "/servers/{}/tags/{}")
def delete_tag(call: Call, id: str, tag: str) -> Reply:
    server = _tagged(call, id, tag)
    _set_tags(call, server, [each for each in server["tags"] if each != tag])
    return Reply(204)
