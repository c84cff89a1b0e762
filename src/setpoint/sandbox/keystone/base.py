"""What Keystone's routes share: the accounts that every sandbox has, and a collection of objects."""

import secrets
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply, Routes
from setpoint.sandbox.core.cloud import Cloud, stable_id
from setpoint.sandbox.core.store import Row, Table, public

TENANTS = [f"tenant{number}" for number in range(1, 21)]
PROJECTS = {name: stable_id("project", name).hex for name in ("admin", "demo", "alt", "service", *TENANTS)}
READERS = {"auditor": "demo"}
"""Users who have only the reader role, in someone else's project."""
USERS = {name: stable_id("user", name).hex for name in (*PROJECTS, *READERS)}
PASSWORD = "sandbox-password"
REGION = "RegionOne"
TEXT = checks.optional(checks.text(65535))
route = Routes()


def unauthorized() -> Refusal:
    return Refusal(401, "The request you have made requires authentication.")


def require(call: Call, action: str, allowed: bool = False) -> None:
    if not (allowed or call.admin):
        raise Refusal(403, f"You are not authorized to perform the requested action: identity:{action}.")


def listed(call: Call, key: str, items: list[Row]) -> Row:
    return {key: items, "links": {"self": call.root + call.path, "next": None, "previous": None}}


@dataclass
class Entities:
    """One of Keystone's collections. Like Keystone, it keeps fields that it does not know."""

    kind: str
    fields: Mapping[str, checks.Check]
    required: Collection[str]
    defaults: Row
    filters: Collection[str] = ("name", "domain_id", "enabled")
    unique: Collection[str] = ()
    fixed: Collection[str] = ("domain_id",)
    references: Mapping[str, "Entities"] = field(default_factory=dict)
    on_save: Callable[[Cloud, Row], None] | None = None
    on_delete: list[Callable[[Cloud, Row], None]] = field(default_factory=list)
    """Each may refuse, or delete what depends on the object."""

    def __post_init__(self) -> None:
        path = f"/{self.kind}s"
        route("GET", path)(self._index)
        route("POST", path)(self._create)
        route("GET", f"{path}/{{}}")(self._show)
        route("PATCH", f"{path}/{{}}")(self._update)
        route("DELETE", f"{path}/{{}}")(self._delete)

    def table(self, cloud: Cloud) -> Table:
        return cloud.table(f"identity_{self.kind}", "name")

    def get(self, cloud: Cloud, id: str, status: int = 404) -> Row:
        if (row := self.table(cloud).get(id)) is None:
            raise Refusal(status, f"Could not find {self.kind}: {id}.")
        return row

    def where(self, cloud: Cloud, **wanted: object) -> list[Row]:
        table = self.table(cloud)
        rows = table.find("name", wanted["name"]) if "name" in wanted else table.all()
        return [row for row in rows if all(str(row.get(k)).lower() == str(wanted[k]).lower() for k in wanted)]

    def add(self, cloud: Cloud, **fields: object) -> Row:
        return self.table(cloud).add(self.defaults | fields)

    def remove(self, cloud: Cloud, row: Row) -> None:
        for react in self.on_delete:
            react(cloud, row)
        self.table(cloud).remove(row)

    def view(self, call: Call, row: Row) -> Row:
        return public(row) | {"links": {"self": f"{call.root}/{self.kind}s/{row['id']}"}}

    def _index(self, call: Call) -> Row:
        require(call, f"list_{self.kind}s")
        wanted = {name: call.param(name) for name in self.filters if name in call.query}
        if self.kind == "role":
            wanted.setdefault("domain_id", None)
        start = (call.param("name__startswith") or "").lower()
        rows = [
            row for row in self.where(call.cloud, **wanted) if row.get("name", "").lower().startswith(start)
        ]
        return listed(call, f"{self.kind}s", [self.view(call, row) for row in rows])

    def _show(self, call: Call, id: str) -> Row:
        known_to_all = self.kind == "region" or (self.kind, id) == ("domain", "default")
        require(call, f"get_{self.kind}", known_to_all or id in (call.user_id, call.project_id))
        return {self.kind: self.view(call, self.get(call.cloud, id))}

    def _create(self, call: Call) -> Reply:
        require(call, f"create_{self.kind}")
        given = self._given(call, self.required)
        id = ("id" in self.fields and given.get("id")) or secrets.token_hex(16)
        if self.table(call.cloud).get(id):
            raise Refusal(409, f"Conflict occurred attempting to store {self.kind} - Duplicate ID, {id}.")
        return Reply(201, self._saved(call, self.add(call.cloud, **given | {"id": id})))

    def _update(self, call: Call, id: str) -> Row:
        require(call, f"update_{self.kind}")
        row, given = self.get(call.cloud, id), self._given(call, ())
        for name in ("id", *self.fixed):
            if given.get(name, row.get(name)) != row.get(name):
                raise Refusal(400, f"Cannot change {name}.")
        return self._saved(call, row | given)

    def _delete(self, call: Call, id: str) -> Reply:
        require(call, f"delete_{self.kind}")
        self.remove(call.cloud, self.get(call.cloud, id))
        return Reply(204)

    def _given(self, call: Call, required: Collection[str]) -> Row:
        shape = checks.record({"description": TEXT, **self.fields}, required, closed=False)
        given = public(checks.checked(self.kind, call.section(self.kind), shape))
        for name, others in self.references.items():
            if given.get(name):
                others.get(call.cloud, given[name], 400 if name == "service_id" else 404)
        return given

    def _saved(self, call: Call, row: Row) -> Row:
        rivals = self.where(call.cloud, **{name: row[name] for name in self.unique}) if self.unique else []
        if any(rival["id"] != row["id"] for rival in rivals):
            reason = f"Duplicate entry found with name {row['name']}"
            raise Refusal(409, f"Conflict occurred attempting to store {self.kind} - {reason}.")
        if self.on_save:
            self.on_save(call.cloud, row)
        return {self.kind: self.view(call, self.table(call.cloud).save(row))}
