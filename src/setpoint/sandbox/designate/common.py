"""What the requests for zones and for record sets share."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Routes
from setpoint.sandbox.core.clock import NAIVE
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.paging import page
from setpoint.sandbox.core.schedule import transition
from setpoint.sandbox.core.store import Row, Table

TTL = checks.integer(0)
DESCRIPTION = checks.optional(checks.text(160))
LABELS = r"([A-Za-z0-9_-]{1,63}\.)+"
_PAGING = ("limit", "marker", "sort_key", "sort_dir")
route = Routes()


def table(cloud: Cloud, kind: str) -> Table:
    return cloud.table(f"designate.{kind}", "name", "zone_id")


def given(call: Call, fields: dict[str, checks.Check], required: Sequence[str] = ()) -> Row:
    try:
        return dict(checks.record(fields, required)(call.body))
    except ValueError as error:
        raise Refusal(400, f"Provided object does not match schema: {error}", "invalid_object") from None


def add(call: Call, kind: str, row: Row) -> Row:
    made = {"id": new_id(), "project_id": call.project_id, "created_at": call.cloud.clock.stamp(NAIVE)}
    row = {"description": None, "updated_at": None, "version": 0, **made, **row}
    return begin(call, kind, table(call.cloud, kind).add(row), "CREATE")


def begin(call: Call, kind: str, row: Row, action: str) -> Row:
    """It is pending until the name servers have the change."""
    version = row["version"] + 1
    call.cloud.schedule.start("designate.change", row["id"], kind=kind, version=version)
    return table(call.cloud, kind).save(row, status="PENDING", action=action, version=version)


@transition("designate.change", fallible=True)
def _publish(cloud: Cloud, job: Row) -> None:
    rows, record_sets = table(cloud, job["kind"]), table(cloud, "recordset")
    if (row := rows.get(job["id"])) is None or row["version"] != job["version"]:
        return
    if job["failed"]:
        rows.save(row, status="ERROR")
    elif row["action"] == "DELETE":
        for record_set in record_sets.find("zone_id", row["id"]):
            record_sets.remove(record_set)
        rows.remove(row)
    else:
        rows.save(row, status="ACTIVE", action="NONE", updated_at=cloud.clock.stamp(NAIVE))


def listing(call: Call, kind: str, rows: list[Row], view: Callable[[Call, Row], Row]) -> Row:
    for name, values in call.query.items():
        if name not in (*_PAGING, "name", "type", "ttl", "status", "description", "email"):
            raise Refusal(400, f"Invalid filters {name}", "bad_request")
        if name not in _PAGING:
            rows = [row for row in rows if fnmatchcase(str(row.get(name)).lower(), values[-1].lower())]
    found = page(call, rows, table(call.cloud, kind).get, order=("_seq", "asc"), default=20)
    links = {"self": call.root + call.path}
    if found.next_query:
        links["next"] = f"{links['self']}?{found.next_query}"
    shown = [view(call, row) for row in found.rows]
    return {f"{kind}s": shown, "links": links, "metadata": {"total_count": len(rows)}}
