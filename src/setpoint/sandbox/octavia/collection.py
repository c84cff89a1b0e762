"""The requests that every kind of Octavia's objects answers."""

from collections.abc import Mapping
from typing import ClassVar

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply, Routes
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.paging import listing, page
from setpoint.sandbox.core.store import Row, Table, public

TEXT = checks.optional(checks.text())
FORBIDDEN = "Policy does not allow this request to be performed."
_NOT_FILTERS = ("limit", "marker", "sort_key", "sort_dir", "fields")
NEWEST = 27
_SINCE = {"tags": 5, "flavor_id": 6, "tls_enabled": 8, "allowed_cidrs": 12, "availability_zone": 14}
"""The minor version that brought each field."""
route = Routes()
KINDS: dict[str, "Collection"] = {}


def table(cloud: Cloud, key: str) -> Table:
    return cloud.table(f"octavia.{key}", "_balancer", "_parent", "name")


def invalid(detail: str) -> Refusal:
    return Refusal(400, f"Validation failure: {detail}")


def _known(call: Call, fields: Mapping[str, checks.Check]) -> dict[str, checks.Check]:
    newest = call.cloud.newest.get("load-balancer", NEWEST)
    return {name: check for name, check in fields.items() if _SINCE.get(name, 0) <= newest}


class Collection:
    key: str
    plural: str
    title: str
    path: str
    """`{}` in it is the parent's id."""
    parent: ClassVar[str] = ""
    """The key of the parent's kind."""
    fixed: ClassVar[Mapping[str, checks.Check]] = {}
    """The fields that only a create may give."""
    changeable: ClassVar[Mapping[str, checks.Check]] = {}
    required: ClassVar[tuple[str, ...]] = ()
    defaults: ClassVar[Row] = {}

    def get(self, call: Call, id: str) -> Row:
        if (row := table(call.cloud, self.key).get(id)) is None:
            raise Refusal(404, f"{self.title} {id} not found.")
        if not self.visible(call, row):
            raise Refusal(403, FORBIDDEN)
        return row

    def visible(self, call: Call, row: Row) -> bool:
        return call.owns(row)

    def view(self, call: Call, row: Row) -> Row:
        return public(row)

    def add(self, call: Call, row: Row) -> Row:
        raise NotImplementedError

    def change(self, call: Call, row: Row, changes: Row) -> Row:
        raise NotImplementedError

    def remove(self, call: Call, row: Row) -> None:
        raise NotImplementedError

    def on_list(self, call: Call, *parent: str) -> Row:
        rows = table(call.cloud, self.key)
        found = rows.find("_parent", KINDS[self.parent].get(call, *parent)["id"]) if parent else rows.all()
        found = [row for row in found if self.visible(call, row) and _matches(call, row)]
        shown = page(call, found, rows.get, order=("_seq", "asc"))
        return listing(call, self.plural, shown, lambda row: self.view(call, row))

    def on_create(self, call: Call, *parent: str) -> Reply:
        fields = {**self.fixed, **self.changeable}
        shape = checks.record(_known(call, fields), self.required)
        given = checks.checked(self.key, call.section(self.key), shape)
        row = {**dict.fromkeys(fields), **self.defaults, **given, "id": new_id()}
        row = self.add(call, row | ({"_parent": parent[0]} if parent else {}))
        return Reply(201, {self.key: self.view(call, row)})

    def on_show(self, call: Call, *ids: str) -> Row:
        row = self._at(call, *ids)
        call.notice(row)
        return {self.key: self.view(call, row)}

    def on_update(self, call: Call, *ids: str) -> Row:
        changes = checks.checked(
            self.key, call.section(self.key), checks.record(_known(call, self.changeable))
        )
        changes |= {key: self.defaults.get(key) for key, value in changes.items() if value is None}
        return {self.key: self.view(call, self.change(call, self._at(call, *ids), changes))}

    def on_delete(self, call: Call, *ids: str) -> Reply:
        self.remove(call, self._at(call, *ids))
        return Reply(204)

    def _at(self, call: Call, *ids: str) -> Row:
        row = self.get(call, ids[-1])
        if len(ids) > 1 and row["_parent"] != ids[0]:
            raise Refusal(404, f"{self.title} {ids[-1]} not found.")
        return row


def _matches(call: Call, row: Row) -> bool:
    for name, values in call.query.items():
        if name == "tags":
            if not {tag for value in values for tag in value.split(",")} <= set(row.get("tags") or []):
                return False
        elif name not in _NOT_FILTERS and str(row.get(name)).lower() != values[-1].lower():
            return False
    return True


def serve(*kinds: Collection) -> None:
    for kind in kinds:
        KINDS[kind.key] = kind
        route("GET", kind.path)(kind.on_list)
        route("POST", kind.path)(kind.on_create)
        route("GET", f"{kind.path}/{{}}")(kind.on_show)
        route("PUT", f"{kind.path}/{{}}")(kind.on_update)
        route("DELETE", f"{kind.path}/{{}}")(kind.on_delete)
