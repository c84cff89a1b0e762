"""Volume types. All are public."""

from setpoint.sandbox.cinder.base import METADATA, route
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.paging import listing, page
from setpoint.sandbox.core.store import Row, public

DEFAULT = "__DEFAULT__"
_PUBLIC = "os-volume-type-access:is_public"


def add(cloud: Cloud, name: str, **fields: object) -> Row:
    defaults = {"id": new_id(), "name": name, "is_public": True, "description": None, "extra_specs": {}}
    return cloud.volume_types.add(defaults | fields)


def find(cloud: Cloud, name_or_id: str) -> Row | None:
    return cloud.volume_types.get(name_or_id) or cloud.volume_types.first("name", name_or_id)


def get(cloud: Cloud, name_or_id: str) -> Row:
    if (found := find(cloud, name_or_id)) is None:
        raise Refusal(404, f"Volume type {name_or_id} could not be found.")
    return found


def is_multiattach(volume_type: Row) -> bool:
    return bool(volume_type["extra_specs"].get("multiattach") == "<is> True")


def _view(volume_type: Row) -> Row:
    return public(volume_type) | {_PUBLIC: True}


def _by_id(cloud: Cloud, id: str) -> Row:
    if (found := cloud.volume_types.get(id)) is None:
        raise Refusal(404, f"Volume type {id} could not be found.")
    return found


@route("GET", "/types")
def list_types(call: Call) -> Row:
    table = call.cloud.volume_types
    return listing(call, "volume_types", page(call, table.all(), table.get, unknown_marker=404), _view)


@route("GET", "/types/{}")
def show_type(call: Call, id: str) -> Row:
    return {"volume_type": _view(get(call.cloud, DEFAULT) if id == "default" else _by_id(call.cloud, id))}


@route("POST", "/types")
def create_type(call: Call) -> Row:
    call.require_admin("volume_extension:type_create")
    fields = {"name": checks.text(shortest=1), "description": checks.optional(checks.text())}
    shape = checks.record(fields | {"extra_specs": METADATA, _PUBLIC: checks.one_of(True)}, ["name"])
    given = checks.checked("volume_type", call.section("volume_type"), shape)
    if find(call.cloud, given["name"]):
        raise Refusal(409, f"Volume Type {given['name']} already exists.")
    return {"volume_type": _view(add(call.cloud, **given))}


@route("DELETE", "/types/{}")
def delete_type(call: Call, id: str) -> Reply:
    call.require_admin("volume_extension:type_delete")
    found = _by_id(call.cloud, id)
    if found["name"] == DEFAULT or call.cloud.volumes.count("volume_type_id", id):
        raise Refusal(400, "Target volume type is still in use.")
    call.cloud.volume_types.remove(found)
    return Reply(202)
