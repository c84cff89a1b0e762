"""What Cinder's volumes, snapshots and backups share: lookups, listings, and messages of failure."""

from collections.abc import Callable, Collection

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Routes
from setpoint.sandbox.core.clock import NAIVE
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.paging import listing, page
from setpoint.sandbox.core.store import Row, Table, public

route = Routes()
METADATA = checks.map_of(checks.text(shortest=1), checks.text())
REFERENCE = checks.optional(checks.text())
LABELS: dict[str, checks.Check] = dict.fromkeys(
    ("name", "description"), checks.optional(lambda value: checks.text()(value).strip())
)
_NOT_FILTERS = ("limit", "marker", "offset", "sort", "sort_key", "sort_dir", "all_tenants", "with_count")


def invalid(what: str, reason: str) -> Refusal:
    return Refusal(400, f"Invalid {what}: {reason}.")


def owned(call: Call, table: Table, id: str) -> Row:
    row = table.get(id)
    if row is None or not call.owns(row):
        raise Refusal(404, f"{table.kind.capitalize()} {id} could not be found.")
    return row


def new_row(call: Call, given: Row) -> Row:
    return {
        "id": new_id(),
        "project_id": call.project_id,
        "user_id": call.user_id,
        "name": given.get("name"),
        "description": given.get("description"),
        "metadata": given.get("metadata") or {},
        "status": "creating",
        "created_at": call.cloud.clock.stamp(NAIVE),
        "updated_at": None,
    }


def touch(cloud: Cloud, table: Table, row: Row, **changes: object) -> Row:
    return table.save(row, updated_at=cloud.clock.stamp(NAIVE), **changes)


def search(
    call: Call,
    table: Table,
    filters: Collection[str],
    view: Callable[[Call, Row], Row],
    rows: list[Row] | None = None,
) -> Row:
    """A listing of `rows`, or of all. Before 3.31 a filter that is not offered is ignored."""
    asked = {name: str(call.param(name)) for name in call.query if name not in _NOT_FILTERS}
    if call.version >= 31 and (unknown := sorted(asked.keys() - {*filters, "metadata", "project_id"})):
        raise Refusal(400, f"Invalid filters {','.join(unknown)} are found in query options.")
    everyone = call.admin and call.flag("all_tenants")
    wanted = {name: asked[name] for name in filters if name in asked}
    if project_id := asked.get("project_id") if everyone else call.project_id:
        wanted["project_id"] = project_id
    if rows is None:
        index = next((name for name in wanted if table.indexes(name)), None)
        rows = table.find(index, wanted[index]) if index else table.all()
    rows = [row for row in rows if all(str(row[name]).lower() == wanted[name].lower() for name in wanted)]
    found = page(call, rows, table.get, unknown_marker=404)
    return listing(call, f"{table.kind}s", found, lambda row: view(call, row))


def tell(cloud: Cloud, row: Row, text: str) -> None:
    """Leave the owner a message on why work on this object failed."""
    about = {"resource_uuid": row["id"], "resource_type": "VOLUME", "project_id": row["project_id"]}
    message = {"user_message": text, "message_level": "ERROR", "created_at": cloud.clock.stamp(NAIVE)}
    cloud.messages.add({"id": new_id(), **about, **message})


@route("GET", "/messages")
def list_messages(call: Call) -> Row:
    if call.version < 3:
        raise Refusal(404, "The resource could not be found.")
    return search(call, call.cloud.messages, ["resource_uuid"], lambda call, message: public(message))
