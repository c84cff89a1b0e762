"""Zones."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.store import Row, public
from setpoint.sandbox.designate.common import (
    DESCRIPTION,
    LABELS,
    TTL,
    add,
    begin,
    given,
    listing,
    route,
    table,
)

_NAME_SERVER = "ns1.sandbox.test."
_CHANGEABLE = {
    "email": checks.text(pattern=r"[^@\s]+@[^@\s]+"),
    "ttl": TTL,
    "description": DESCRIPTION,
    "masters": checks.list_of(lambda server: checks.text()(server).removesuffix(":53")),
}
_FIXED = {
    "name": checks.text(pattern=LABELS),
    "type": checks.one_of("PRIMARY", "SECONDARY"),
    "attributes": checks.map_of(checks.text(50), checks.text(50)),
}


def get(call: Call, id: str, *, to_change: bool = False) -> Row:
    checks.checked("zone_id", id, checks.identifier)
    zone = table(call.cloud, "zone").get(id)
    # Even an administrator sees other projects only by asking for that.
    if zone is None or zone["project_id"] != call.project_id:
        raise Refusal(404, "Could not find Zone", "zone_not_found")
    if to_change and zone["action"] == "DELETE":
        raise Refusal(400, "Can not update a deleting zone", "bad_request")
    return zone


def touch(call: Call, zone: Row) -> Row:
    zone["serial"] = max(zone["serial"] + 1, int(call.cloud.clock.now()))
    return begin(call, "zone", zone, "UPDATE")


def _view(call: Call, zone: Row) -> Row:
    return public(zone) | {"links": {"self": f"{call.root}/zones/{zone['id']}"}}


def _check_type(zone: Row, fields: Row) -> None:
    if zone["type"] == "PRIMARY":
        sound = zone.get("email") and not zone["masters"]
    else:
        sound = zone["masters"] and not fields.keys() & {"email", "ttl"}
    if not sound:
        raise Refusal(400, f"Provided object does not match schema for {zone['type']}", "invalid_object")


@route("GET", "/zones")
def list_zones(call: Call) -> Row:
    return listing(call, "zone", table(call.cloud, "zone").find("project_id", call.project_id), _view)


@route("POST", "/zones")
def create(call: Call) -> Reply:
    fields = given(call, _FIXED | _CHANGEABLE, ["name"])
    zone = {"type": "PRIMARY", "ttl": 3600, "masters": [], "attributes": {}, "shared": False, **fields}
    _check_type(zone, fields)
    if zone["name"].count(".") < 2:
        raise Refusal(400, "More than one label is required", "invalid_zone_name")
    if table(call.cloud, "zone").first("name", zone["name"]):
        raise Refusal(409, "Duplicate Zone", "duplicate_zone")
    zone = add(
        call, "zone", {"email": "hostmaster@example.com", "serial": int(call.cloud.clock.now())} | zone
    )
    start = f"{_NAME_SERVER} {zone['email'].replace('@', '.')}. {zone['serial']} 3600 600 86400 3600"
    for kind, record in {"SOA": start, "NS": _NAME_SERVER}.items() if zone["type"] == "PRIMARY" else ():
        managed = {"name": zone["name"], "type": kind, "records": [record], "ttl": None, "_managed": True}
        add(call, "recordset", managed | {"zone_id": zone["id"], "zone_name": zone["name"]})
    return Reply(202, _view(call, zone))


@route("GET", "/zones/{}")
def show(call: Call, id: str) -> Row:
    call.notice(zone := get(call, id))
    return _view(call, zone)


@route("PATCH", "/zones/{}")
def update(call: Call, id: str) -> Reply:
    changes = given(call, _CHANGEABLE)
    _check_type(zone := get(call, id, to_change=True) | changes, changes)
    return Reply(202, _view(call, touch(call, zone)))


@route("DELETE", "/zones/{}")
def delete(call: Call, id: str) -> Reply:
    zone = get(call, id)
    own = table(call.cloud, "zone").find("project_id", call.project_id)
    if any(other["name"].endswith(f".{zone['name']}") for other in own):
        raise Refusal(400, "Please delete any subzones before deleting this zone", "zone_has_sub_zone")
    return Reply(202, _view(call, begin(call, "zone", zone, "DELETE")))
