"""A balancer and the things in it. A change to any of them locks the balancer until it is carried out."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import UNLIMITED, Cloud
from setpoint.sandbox.core.schedule import transition
from setpoint.sandbox.core.store import Row, public
from setpoint.sandbox.octavia.collection import KINDS, TEXT, Collection, table

PORT = checks.integer(1, 65535)
OWNER = {"project_id": checks.text(36)}
COMMON = {"admin_state_up": checks.boolean, "tags": checks.optional(checks.list_of(checks.text()))}
NAMED = {**COMMON, "name": TEXT}
DESCRIBED = {**NAMED, "description": TEXT}
_STAMP = "%Y-%m-%dT%H:%M:%S"


def ids(rows: list[Row]) -> list[Row]:
    return [{"id": row["id"]} for row in rows]


def children(cloud: Cloud, key: str, parent: Row) -> list[Row]:
    return table(cloud, key).find("_parent", parent["id"])


class Part(Collection):
    parent_field = ""
    """Of a create, unless the path names the parent."""
    needs_active_parent = False

    def check(self, call: Call, row: Row) -> None:
        """Refuse, or complete, what the object is about to become."""

    def erase(self, cloud: Cloud, row: Row) -> None:
        """It takes its children with it."""
        for kind in KINDS.values():
            if isinstance(kind, Part) and kind.parent == self.key:
                for child in children(cloud, kind.key, row):
                    kind.erase(cloud, child)
        table(cloud, self.key).remove(row)

    def view(self, call: Call, row: Row) -> Row:
        blank = {field: row[field] or "" for field in ("name", "description") if field in row}
        return public(row) | blank | {"tags": row["tags"] or [], "tenant_id": row["project_id"]}

    def place(self, call: Call, row: Row) -> None:
        """Give it its parent, its balancer and their project, whatever project it asked for."""
        parent = KINDS[self.parent].get(call, row.get("_parent") or row.pop(self.parent_field))
        row.update(_parent=parent["id"], _balancer=parent["_balancer"], project_id=parent["project_id"])

    def add(self, call: Call, row: Row) -> Row:
        self.place(call, row)
        rows, limit = table(call.cloud, self.key), call.cloud.quota(row["project_id"], f"octavia.{self.key}")
        if limit != UNLIMITED and rows.count("project_id", row["project_id"]) >= limit:
            raise Refusal(403, f"Quota has been met for resources: {self.title}")
        row |= {"created_at": call.cloud.clock.stamp(_STAMP), "updated_at": None}
        row |= {"operating_status": "OFFLINE", "admin_state_up": row["admin_state_up"] is not False}
        self._begin(call, row, "PENDING_CREATE")
        self.check(call, row)
        return rows.add(row)

    def change(self, call: Call, row: Row, changes: Row) -> Row:
        row |= changes
        self._begin(call, row, "PENDING_UPDATE")
        self.check(call, row)
        return table(call.cloud, self.key).save(row)

    def remove(self, call: Call, row: Row) -> None:
        self._begin(call, row, "PENDING_DELETE")
        table(call.cloud, self.key).save(row)

    def lock(self, call: Call, row: Row, status: str) -> None:
        if self.needs_active_parent:
            parent = table(call.cloud, self.parent)[row["_parent"]]
            if parent["provisioning_status"] != "ACTIVE":
                title = KINDS[self.parent].title
                raise Refusal(409, f"{title} {parent['id']} is immutable and cannot be updated.")
        balancers = table(call.cloud, "loadbalancer")
        balancer = balancers[row["_balancer"]]
        if balancer["provisioning_status"] != "ACTIVE":
            raise Refusal(409, f"Load Balancer {balancer['id']} is immutable and cannot be updated.")
        balancers.save(balancer, provisioning_status="PENDING_UPDATE")

    def _begin(self, call: Call, row: Row, status: str) -> None:
        self.lock(call, row, status)
        row["provisioning_status"] = status
        call.cloud.schedule.start("octavia.change", row["id"], shows_on=row["_balancer"], kind=self.key)


@transition("octavia.change", fallible=True)
def _carry_out(cloud: Cloud, job: Row) -> None:
    kind, rows, balancers = KINDS[job["kind"]], table(cloud, job["kind"]), table(cloud, "loadbalancer")
    assert isinstance(kind, Part)
    row = rows[job["id"]]
    if row["id"] != row["_balancer"]:
        balancers.save(balancers[row["_balancer"]], provisioning_status="ACTIVE")
    if job["failed"]:
        rows.save(row, provisioning_status="ERROR")
    elif row["provisioning_status"] == "PENDING_DELETE":
        kind.erase(cloud, row)
    else:
        operating = "ONLINE" if row["admin_state_up"] else "OFFLINE"
        now = cloud.clock.stamp(_STAMP)
        rows.save(row, provisioning_status="ACTIVE", operating_status=operating, updated_at=now)
