"""QoS specifications, and the volume types that have them."""

from setpoint.sandbox.cinder import types
from setpoint.sandbox.cinder.base import invalid, route
from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import new_id
from setpoint.sandbox.core.paging import listing, page
from setpoint.sandbox.core.store import Row, Table, public


def _table(call: Call) -> Table:
    call.require_admin("volume_extension:qos_specs_manage")
    return call.cloud.table("qos_specs", "name")


def _get(call: Call, id: str) -> Row:
    if (found := _table(call).get(id)) is None:
        raise Refusal(404, f"No such QoS spec {id}.")
    return found


def _holders(call: Call, id: str) -> list[Row]:
    return [each for each in call.cloud.volume_types.all() if each["qos_specs_id"] == id]


def _set(call: Call, row: Row, given: Row) -> Row:
    specs = checks.checked("qos_specs", given, types.SPECS)
    consumer = specs.pop("consumer", row["consumer"])
    checks.checked("consumer", consumer, checks.one_of("front-end", "back-end", "both"))
    return public(_table(call).save(row, consumer=consumer, specs=row["specs"] | specs))


@route("GET", "/qos-specs")
def list_specs(call: Call) -> Row:
    table = _table(call)
    rows = [] if call.param("name") else table.all()  # As in Cinder, where the name is not a column.
    return listing(call, "qos_specs", page(call, rows, table.get), public)


@route("POST", "/qos-specs")
def create_specs(call: Call) -> Row:
    table, given = _table(call), call.section("qos_specs")
    name = checks.checked("name", given.pop("name", None), checks.text(shortest=1)).strip()
    if table.first("name", name):
        raise Refusal(409, f"QoS Specs {name} already exists.")
    row = table.add({"id": new_id(), "name": name, "consumer": "back-end", "specs": {}})
    return {"qos_specs": _set(call, row, given)}


@route("GET", "/qos-specs/{}")
def show_specs(call: Call, id: str) -> Row:
    return {"qos_specs": public(_get(call, id))}


@route("PUT", "/qos-specs/{}")
def set_keys(call: Call, id: str) -> Row:
    _set(call, _get(call, id), call.section("qos_specs"))
    return dict(call.body)


@route("PUT", "/qos-specs/{}/delete_keys")
def delete_keys(call: Call, id: str) -> Reply:
    row, shape = _get(call, id), checks.record({"keys": checks.list_of(checks.text())}, ["keys"])
    for key in checks.checked("body", call.body, shape)["keys"]:
        if row["specs"].pop(key, None) is None:
            raise Refusal(404, f"QoS spec {id} has no spec with key {key}.")
    _table(call).save(row)
    return Reply(202)


@route("DELETE", "/qos-specs/{}")
def delete_specs(call: Call, id: str) -> Reply:
    row = _get(call, id)
    for holder in _holders(call, id):
        if not call.flag("force"):
            raise Refusal(400, "Qos specs still in use.")
        call.cloud.volume_types.save(holder, qos_specs_id=None)
    _table(call).remove(row)
    return Reply(202)


@route("GET", "/qos-specs/{}/associations")
def list_associations(call: Call, id: str) -> Row:
    holders = _holders(call, _get(call, id)["id"])
    found = [{"association_type": "volume_type", "name": each["name"], "id": each["id"]} for each in holders]
    return {"qos_associations": found}


@route("GET", "/qos-specs/{}/associate")
@route("GET", "/qos-specs/{}/disassociate")
def change_association(call: Call, id: str) -> Reply:
    _get(call, id)
    holder, adding = types.by_id(call, call.param("vol_type_id") or ""), call.path.endswith("/associate")
    if holder["qos_specs_id"] in (None, id):
        call.cloud.volume_types.save(holder, qos_specs_id=id if adding else None)
    elif adding:
        raise invalid("volume type", f"Type {holder['id']} is already associated with another qos specs")
    return Reply(202)
