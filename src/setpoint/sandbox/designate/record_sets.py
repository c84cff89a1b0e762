"""Record sets. Of the records themselves, only addresses and host names are checked."""

import ipaddress

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.store import Row, public
from setpoint.sandbox.designate import zones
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

_CHANGEABLE = {
    "records": checks.list_of(checks.text(65535)),
    "ttl": checks.optional(TTL),
    "description": DESCRIPTION,
}
_FIXED = {"name": checks.text(pattern=rf"(\*\.)?{LABELS}"), "type": checks.text()}
_RECORDS: dict[str, checks.Check] = {
    "A": ipaddress.IPv4Address,
    "AAAA": ipaddress.IPv6Address,
    "MX": checks.text(pattern=rf"\d+ {LABELS}"),
    **dict.fromkeys(("CNAME", "NS", "PTR"), checks.text(pattern=LABELS)),
}


def _view(call: Call, row: Row) -> Row:
    return public(row) | {"links": {"self": f"{call.root}/zones/{row['zone_id']}/recordsets/{row['id']}"}}


def _get(call: Call, zone_id: str, id: str, *, to_change: bool = False) -> Row:
    zone, row = zones.get(call, zone_id, to_change=to_change), table(call.cloud, "recordset").get(id)
    if row is None or row["zone_id"] != zone_id:
        raise Refusal(404, "Could not find RecordSet", "recordset_not_found")
    if to_change:
        if row.get("_managed"):
            raise Refusal(400, "Managed records may not be updated", "bad_request")
        zones.touch(call, zone)
    return row


def _check_records(row: Row) -> None:
    checks.checked("records", row["records"], checks.list_of(_RECORDS.get(row["type"], checks.anything)))
    row["records"] = list(dict.fromkeys(row["records"]))


def _check_place(call: Call, zone: Row, name: str, kind: str) -> None:
    held = {
        row["type"]
        for row in table(call.cloud, "recordset").find("name", name)
        if row["zone_id"] == zone["id"]
    }
    if kind == "SOA":
        raise Refusal(400, "Creating a SOA recordset is not allowed", "bad_request")
    if not f".{name}".endswith(f".{zone['name']}"):
        raise Refusal(400, "RecordSet is not contained within it's parent zone", "invalid_recordset_location")
    if held and "CNAME" in (kind, *held):
        message = "CNAME recordsets may not share a name with any other records"
        raise Refusal(400, message, "invalid_recordset_location")
    if kind in held:
        raise Refusal(409, "Duplicate RecordSet", "duplicate_recordset")


@route("GET", "/zones/{}/recordsets")
def list_record_sets(call: Call, zone_id: str) -> Row:
    rows = table(call.cloud, "recordset").find("zone_id", zones.get(call, zone_id)["id"])
    return listing(call, "recordset", rows, _view)


@route("GET", "/recordsets")
def list_in_all_zones(call: Call) -> Row:
    return listing(
        call, "recordset", table(call.cloud, "recordset").find("project_id", call.project_id), _view
    )


@route("POST", "/zones/{}/recordsets")
def create(call: Call, zone_id: str) -> Reply:
    row: Row = {"ttl": None} | given(call, _FIXED | _CHANGEABLE, ["name", "type", "records"])
    _check_records(row)
    zone = zones.get(call, zone_id, to_change=True)
    _check_place(call, zone, row["name"], row["type"])
    zones.touch(call, zone)
    return Reply(
        202, _view(call, add(call, "recordset", row | {"zone_id": zone_id, "zone_name": zone["name"]}))
    )


@route("GET", "/zones/{}/recordsets/{}")
def show(call: Call, zone_id: str, id: str) -> Row:
    call.notice(row := _get(call, zone_id, id))
    return _view(call, row)


@route("PUT", "/zones/{}/recordsets/{}")
def update(call: Call, zone_id: str, id: str) -> Reply:
    _check_records(row := _get(call, zone_id, id, to_change=True) | given(call, _CHANGEABLE))
    return Reply(202, _view(call, begin(call, "recordset", row, "UPDATE")))


@route("DELETE", "/zones/{}/recordsets/{}")
def delete(call: Call, zone_id: str, id: str) -> Reply:
    table(call.cloud, "recordset").remove(row := _get(call, zone_id, id, to_change=True))
    return Reply(202, _view(call, row | {"status": "PENDING", "action": "DELETE"}))
