"""The requests that secrets, containers and orders answer alike."""

import re
from collections.abc import Callable, Sequence
from urllib.parse import unquote_plus, urlencode

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply, Routes
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.store import Row, Table, public

NAME = checks.optional(checks.text())
STAMP = "%Y-%m-%dT%H:%M:%S"
_PAGE, _LARGEST_PAGE = 10, 100
route = Routes()


def table(cloud: Cloud, kind: str) -> Table:
    return cloud.table(f"barbican.{kind}")


def reference(call: Call, kind: str, id: str) -> str:
    return f"{call.root}/{kind}s/{id}"


def invalid(kind: str, reason: object) -> Refusal:
    return Refusal(400, f"Provided object does not match schema '{kind.title()}': {reason}")


def given(kind: str, body: object, fields: dict[str, checks.Check], required: Sequence[str] = ()) -> Row:
    """Fields that Barbican does not know pass unchecked."""
    try:
        return dict(checks.record(fields, required, closed=False)(body))
    except ValueError as error:
        raise invalid(kind, error) from None


def add(call: Call, kind: str, **fields: object) -> Row:
    now = call.cloud.clock.stamp(STAMP)
    row = {"id": new_id(), "project_id": call.project_id, "creator_id": call.user_id, "status": "ACTIVE"}
    return table(call.cloud, kind).add({**row, "created": now, "updated": now, **fields})


def created(call: Call, kind: str, row: Row, status: int = 201) -> Reply:
    return Reply(status, {f"{kind}_ref": reference(call, kind, row["id"])})


def get(call: Call, kind: str, id: str) -> Row:
    row = table(call.cloud, kind).get(id)
    if row is None or _has_expired(call, row):
        raise Refusal(404, f"{kind.title()} not found.")
    if not call.owns(row):
        raise Refusal(403, "Access was denied to this resource.")
    return row


def _has_expired(call: Call, row: Row) -> bool:
    return bool(row.get("expiration") and row["expiration"] <= call.cloud.clock.stamp(STAMP))


def _is_like(name: str | None, pattern: str) -> bool:
    expression = re.escape(pattern).replace("%", ".*").replace("_", ".")
    return bool(re.fullmatch(expression, name or "", re.I))


def serve(kind: str, references: Callable[[Call, Row], Row] = lambda call, row: {}) -> None:
    """`references` gives the fields that hold other objects' URLs."""

    def view(call: Call, row: Row) -> Row:
        shown = {field: value for field, value in public(row).items() if field not in ("id", "project_id")}
        return shown | references(call, row) | {f"{kind}_ref": reference(call, kind, row["id"])}

    @route("GET", f"/{kind}s")
    def list_own(call: Call) -> Row:
        rows = table(call.cloud, kind).find("project_id", call.project_id)
        rows = [
            row
            for row in rows
            if not _has_expired(call, row) and row["_seq"] <= (call.horizon or row["_seq"])
        ]
        if (name := call.param("name")) and kind != "order":
            rows = [row for row in rows if _is_like(row["name"], unquote_plus(name))]
        if (meta := call.param("meta")) and kind == "order":
            rows = [row for row in rows if any(_is_like(str(each), meta) for each in row["meta"].values())]
        start = checks.checked("offset", call.param("offset") or 0, checks.integer())
        asked = checks.checked("limit", call.param("limit") or _PAGE, checks.integer(1))
        end = start + (limit := min(asked, call.cloud.page_size or _LARGEST_PAGE))
        body: Row = {f"{kind}s": [view(call, row) for row in rows[start:end]], "total": len(rows)}
        if end < len(rows):
            body["next"] = f"{call.root}{call.path}?{urlencode({'limit': limit, 'offset': end})}"
        return body

    @route("GET", f"/{kind}s/{{}}")
    def show(call: Call, id: str) -> Row:
        call.notice(row := get(call, kind, id))
        return view(call, row)

    @route("DELETE", f"/{kind}s/{{}}")
    def delete(call: Call, id: str) -> Reply:
        table(call.cloud, kind).remove(get(call, kind, id))
        return Reply(204)
