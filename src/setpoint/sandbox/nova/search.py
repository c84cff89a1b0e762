"""Listing servers. As in Nova, a filter that is not the caller's to use is ignored."""

from collections.abc import Callable, Iterator

import regex

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.clock import parse_time
from setpoint.sandbox.core.paging import listing, page
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.nova import wiring
from setpoint.sandbox.nova.base import route
from setpoint.sandbox.nova.views import Viewer

_TAG_FILTERS = ("tags", "tags-any", "not-tags", "not-tags-any")
_FOR_ALL = {"image": "image_id", "reservation_id": "reservation_id"}
_FOR_ALL_SINCE_2_83 = {
    **{name: name for name in ("vm_state", "task_state", "key_name", "user_id")},
    "availability_zone": "zone",
}
_FOR_ADMINS = {"host": "host", "node": "host", "uuid": "id"}
_PATTERN_SECONDS = 0.1


@route("GET", "/servers")
def list_servers(call: Call) -> Row:
    return _listing(call, Viewer(call).brief)


@route("GET", "/servers/detail")
def list_details(call: Call) -> Row:
    return _listing(call, Viewer(call).detailed)


def _listing(call: Call, view: Callable[[Row], Row]) -> Row:
    cloud, tests = call.cloud, list(_tests(call))
    rows = [row for table in _tables(call) for row in _candidates(call, table)]
    try:
        rows = [row for row in rows if all(test(row) for test in tests)]
    except (regex.error, TimeoutError):
        raise Refusal(400, "A filter is not a usable regular expression.") from None
    found = page(call, rows, lambda id: cloud.servers.get(id) or cloud.deleted_servers.get(id))
    return listing(call, "servers", found, view)


def _tables(call: Call) -> list[Table]:
    live, deleted = call.cloud.servers, call.cloud.deleted_servers
    if call.admin and "deleted" in call.query:
        return [deleted if call.flag("deleted") else live]
    return [live, deleted] if {"changes-since", "changes-before"} & call.query.keys() else [live]


def _project(call: Call) -> str | None:
    """The one project whose servers are listed, if there is one."""
    if not (call.param("all_tenants") == "" or call.flag("all_tenants")):
        return call.project_id
    call.require_admin("os_compute_api:servers:detail:get_all_tenants")
    return call.param("project_id") or call.param("tenant_id")


def _candidates(call: Call, table: Table) -> list[Row]:
    tags = call.param("tags") or call.param("tags-any")
    if tags and call.version >= 26:
        return table.find_any("tags", tags.split(","))
    if call.admin and call.param("host") and table.indexes("host"):
        return table.find("host", call.param("host"))
    project = _project(call)
    return table.find("project_id", project) if project else table.all()


def _tests(call: Call) -> Iterator[Callable[[Row], object]]:
    yield lambda server: server["status"] != "SOFT_DELETED"
    if project := _project(call):
        yield _equals("project_id", project)
    exact = _FOR_ALL | (_FOR_ALL_SINCE_2_83 if call.admin or call.version >= 83 else {})
    for name, field in (exact | (_FOR_ADMINS if call.admin else {})).items():
        if value := call.param(name):
            yield _equals(field, value)
    if statuses := [status.upper() for status in call.query.get("status", [])]:
        yield lambda server: server["status"] in statuses
    if flavor := call.param("flavor"):
        yield lambda server: server["flavor"]["id"] == flavor
    if pattern := call.param("name"):
        yield lambda server: regex.search(pattern, server["name"], regex.I, timeout=_PATTERN_SECONDS)
    if address := call.param("ip"):
        yield lambda server: any(
            address in held["ip_address"]
            for port in wiring.ports(call.cloud, server)
            for held in port["fixed_ips"]
        )
    if "changes-since" in call.query:
        earliest = checks.checked("changes-since", call.param("changes-since"), parse_time)
        yield lambda server: server["_changed"] >= earliest
    if "changes-before" in call.query and call.version >= 66:
        latest = checks.checked("changes-before", call.param("changes-before"), parse_time)
        yield lambda server: int(server["_changed"]) <= latest
    for name in _TAG_FILTERS if call.version >= 26 else ():
        if tags := call.param(name):
            yield _tagged(name, set(tags.split(",")))


def _equals(field: str, value: str) -> Callable[[Row], bool]:
    return lambda server: server[field] == value


def _tagged(name: str, tags: set[str]) -> Callable[[Row], bool]:
    def test(server: Row) -> bool:
        has = not tags.isdisjoint(server["tags"]) if name.endswith("any") else tags <= set(server["tags"])
        return has != name.startswith("not")

    return test
