"""Sorting, and paging by `limit` and `marker`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from urllib.parse import urlencode

from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.checks import checked, integer
from setpoint.sandbox.core.store import Row

MAX_PAGE = 1000


@dataclass
class Page:
    rows: list[Row]
    next_query: str | None
    """As on a real cloud, a full page has a next one even if that turns out empty."""


def page(
    call: Call,
    rows: list[Row],
    lookup: Callable[[str], Row | None],
    *,
    order: tuple[str, str] = ("_seq", "desc"),
    default: int | None = MAX_PAGE,
    largest: int | None = MAX_PAGE,
    unknown_marker: int = 400,
) -> Page:
    if call.horizon is not None:
        rows = [row for row in rows if row["_seq"] <= call.horizon]
    if marker := call.param("marker"):
        # The marker need not match the filters any more: only its place in the order counts.
        if (last := lookup(marker)) is None:
            raise Refusal(unknown_marker, f"marker [{marker}] not found", "NotFound")
        rows = _sorted(call, [last, *(row for row in rows if row["id"] != marker)], order)
        rows = rows[rows.index(last) + 1 :]
    else:
        rows = _sorted(call, rows, order)
    asked = checked("limit", call.param("limit") or 0, integer())
    limit = min(filter(None, (asked or default, largest, call.cloud.page_size)), default=None)
    if limit is None or len(rows) < limit:
        return Page(rows, None)
    return Page(rows[:limit], urlencode({**call.query, "marker": rows[limit - 1]["id"]}, doseq=True))


def _sorted(call: Call, rows: Iterable[Row], order: tuple[str, str]) -> list[Row]:
    directions = iter(call.query.get("sort_dir", []))
    keys = [(key, next(directions, order[1])) for key in call.query.get("sort_key", [])]
    for part in filter(None, (call.param("sort") or "").split(",")):
        key, _, direction = part.partition(":")
        keys.append((key, direction or order[1]))
    result = list(rows)
    for key, direction in reversed([*keys, order]):
        name = {"created_at": "_seq", "display_name": "name"}.get(key, key)
        if key == "updated_at" and result and "_changed" in result[0]:
            name = "_changed"
        result.sort(key=lambda row: (row.get(name) is not None, row.get(name)), reverse=direction == "desc")
    return result


def listing(call: Call, key: str, found: Page, view: Callable[[Row], Row]) -> Row:
    """The reply of Nova, Neutron and Cinder."""
    body: Row = {key: [view(row) for row in found.rows]}
    if found.next_query:
        body[f"{key}_links"] = [{"rel": "next", "href": f"{call.root}{call.path}?{found.next_query}"}]
    return body
