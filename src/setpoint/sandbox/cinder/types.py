"""Volume types: their extra specs, who may use them, and their encryption."""

from setpoint.sandbox.cinder.base import invalid, route
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.paging import listing, page
from setpoint.sandbox.core.store import Row, public

DEFAULT = "__DEFAULT__"
SPECS = checks.map_of(checks.text(pattern="[a-zA-Z0-9_:. /-]+"), checks.text())
_LATER_SPECS = checks.map_of(checks.text(pattern="[a-zA-Z0-9_:.-]+"), checks.text())
_PUBLIC = "os-volume-type-access:is_public"
_LABELS = {"name": checks.text(shortest=1), "description": checks.optional(checks.text())}
_ENCRYPTION = {
    "provider": checks.text(),
    "control_location": checks.one_of("front-end", "back-end"),
    "cipher": checks.optional(checks.text()),
    "key_size": checks.optional(checks.integer()),
}


def add(cloud: Cloud, name: str, **fields: object) -> Row:
    defaults: Row = {"id": new_id(), "name": name, "is_public": True, "description": None, "extra_specs": {}}
    return cloud.volume_types.add(
        defaults | {"qos_specs_id": None, "_projects": [], "_encryption": {}} | fields
    )


def find(cloud: Cloud, name_or_id: str) -> Row | None:
    return cloud.volume_types.get(name_or_id) or cloud.volume_types.first("name", name_or_id)


def get(cloud: Cloud, name_or_id: str) -> Row:
    if (found := find(cloud, name_or_id)) is None:
        raise Refusal(404, f"Volume type {name_or_id} could not be found.")
    return found


def is_multiattach(volume_type: Row) -> bool:
    return bool(volume_type["extra_specs"].get("multiattach") == "<is> True")


def by_id(call: Call, id: str) -> Row:
    found = call.cloud.volume_types.get(id)
    if found is None or not (call.admin or _is_offered(call, found)):
        raise Refusal(404, f"Volume type {id} could not be found.")
    return found


def _is_offered(call: Call, volume_type: Row) -> bool:
    return volume_type["is_public"] or call.project_id in volume_type["_projects"]


def _managed(call: Call, id: str, *, unused: bool = False) -> Row:
    call.require_admin("volume_extension:types_manage")
    found = by_id(call, id)
    if unused and call.cloud.volumes.count("volume_type_id", id):
        raise Refusal(400, "Target volume type is still in use.")
    return found


def _view(volume_type: Row) -> Row:
    return public(volume_type) | {_PUBLIC: volume_type["is_public"]}


def _check_name(call: Call, name: str, id: str = "") -> None:
    if (holder := call.cloud.volume_types.first("name", name)) and holder["id"] != id:
        raise Refusal(409, f"Volume Type {name} already exists.")


@route("GET", "/types")
def list_types(call: Call) -> Row:
    table, everything = (
        call.cloud.volume_types,
        call.admin and (call.param("is_public") or "").lower() == "none",
    )
    rows = [row for row in table.all() if everything or _is_offered(call, row)]
    if call.admin and (name := call.param("name")):
        rows = [row for row in rows if row["name"].lower() == name.lower()]
    body = listing(call, "volume_type", page(call, rows, table.get, unknown_marker=404), _view)
    return {"volume_types": body.pop("volume_type"), **body}  # Only the key of its links is singular.


@route("GET", "/types/{}")
def show_type(call: Call, id: str) -> Row:
    return {"volume_type": _view(get(call.cloud, DEFAULT) if id == "default" else by_id(call, id))}


@route("POST", "/types")
def create_type(call: Call) -> Row:
    call.require_admin("volume_extension:type_create")
    shape = checks.record(_LABELS | {"extra_specs": SPECS, _PUBLIC: checks.boolean}, ["name"])
    given = checks.checked("volume_type", call.section("volume_type"), shape)
    _check_name(call, given["name"])
    return {"volume_type": _view(add(call.cloud, is_public=given.pop(_PUBLIC, True), **given))}


@route("PUT", "/types/{}")
def update_type(call: Call, id: str) -> Row:
    found, shape = _managed(call, id), checks.record(_LABELS | {"is_public": checks.boolean})
    given = checks.checked("volume_type", call.section("volume_type"), shape)
    if not (given := {name: value for name, value in given.items() if value is not None}):
        raise Refusal(400, "Specify volume type name, description, is_public or a combination thereof.")
    _check_name(call, str(given.get("name", found["name"])), id)
    return {"volume_type": _view(call.cloud.volume_types.save(found, **given))}


@route("DELETE", "/types/{}")
def delete_type(call: Call, id: str) -> Reply:
    found = _managed(call, id, unused=True)
    if found["name"] == DEFAULT:
        raise Refusal(400, f"The volume type {id} is a default volume type and cannot be deleted.")
    call.cloud.volume_types.remove(found)
    return Reply(202)


@route("POST", "/types/{}/extra_specs")
def set_extra_specs(call: Call, id: str) -> Row:
    found, given = (
        _managed(call, id, unused=True),
        checks.checked("extra_specs", call.section("extra_specs"), _LATER_SPECS),
    )
    call.cloud.volume_types.save(found, extra_specs=found["extra_specs"] | given)
    return {"extra_specs": given}


@route("DELETE", "/types/{}/extra_specs/{}")
def delete_extra_spec(call: Call, id: str, key: str) -> Reply:
    found = _managed(call, id, unused=True)
    if found["extra_specs"].pop(key, None) is None:
        raise Refusal(404, f"Volume Type {id} has no extra specs with key {key}.")
    call.cloud.volume_types.save(found)
    return Reply(202)


@route("GET", "/types/{}/os-volume-type-access")
def list_access(call: Call, id: str) -> Row:
    if (found := _managed(call, id))["is_public"]:
        raise Refusal(404, "Access list not available for public volume types.")
    return {"volume_type_access": [{"volume_type_id": id, "project_id": each} for each in found["_projects"]]}


@route("POST", "/types/{}/action")
def change_access(call: Call, id: str) -> Reply:
    found, adding = _managed(call, id), "addProjectAccess" in (call.body or ())
    given = call.section("addProjectAccess" if adding else "removeProjectAccess")
    project = checks.checked("project", given.get("project"), checks.text())
    if found["is_public"]:
        raise invalid("volume type", "Type access modification is not applicable to public volume type")
    if adding == (project in found["_projects"]):
        state = "already exists" if adding else "was not found"
        raise Refusal(409 if adding else 404, f"Volume type access for {id} / {project} {state}.")
    call.cloud.volume_types.save(found, _projects=sorted({*found["_projects"]} ^ {project}))
    return Reply(202)


@route("GET", "/types/{}/encryption")
def show_encryption(call: Call, id: str) -> Row:
    return dict(_managed(call, id)["_encryption"])


@route("POST", "/types/{}/encryption")
def create_encryption(call: Call, id: str) -> Row:
    found, shape = (
        _managed(call, id, unused=True),
        checks.record(_ENCRYPTION, ["provider", "control_location"]),
    )
    given = checks.checked("encryption", call.section("encryption"), shape)
    if found["_encryption"]:
        raise Refusal(400, f"Volume type encryption for type {id} already exists.")
    given |= {"volume_type_id": id, "encryption_id": new_id()}
    call.cloud.volume_types.save(found, _encryption=dict.fromkeys(_ENCRYPTION) | given)
    return {"encryption": given}


def _encrypted(call: Call, id: str) -> Row:
    if not (found := _managed(call, id, unused=True))["_encryption"]:
        raise Refusal(404, f"Volume type encryption for type {id} does not exist.")
    return found


@route("PUT", "/types/{}/encryption/{}")
def update_encryption(call: Call, id: str, ignored: str) -> Row:
    found = _encrypted(call, id)
    given = checks.checked("encryption", call.section("encryption"), checks.record(_ENCRYPTION))
    call.cloud.volume_types.save(found, _encryption=found["_encryption"] | given)
    return {"encryption": given}


@route("DELETE", "/types/{}/encryption/{}")
def delete_encryption(call: Call, id: str, ignored: str) -> Reply:
    call.cloud.volume_types.save(_encrypted(call, id), _encryption={})
    return Reply(202)
