"""One table of operations in place of three, codes for reasons, and plain names for tables and fields."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import sqlalchemy as sa
from alembic import context, op

from setpoint.store.keys import Keyring

revision = "0006"
down_revision = "0005"

_AT_ONCE = 1000
_EVERYTHING = [["", "replace", True, True]]
_VERBS = {"delete": "DELETE", "abandon": "DELETE", "discard": "DELETE", "cancel": "ROLLBACK", "mark": "CHECK"}
_VERBS |= {"checkpoint": "SNAPSHOT", "scale": "UPDATE"}
_CODES = {"Started": "started", "Done": "completed", "Cancelled": "cancelled"}
_FAILURE = re.compile(r"(?P<path>[^\s:]+): (?:(?P<type>[A-Z][A-Za-z]*Error): )?(?P<message>.*)", re.DOTALL)
_TABLES = [
    ("doubts", "unconfirmed_creates", "stack_key"),
    ("checkpoints", "snapshots", "root_id"),
    ("delegations", "trusts", "root_id"),
]
_FIELDS = [
    ("instances", "doubted", "unconfirmed_parts"),
    ("unconfirmed_creates", "doubted", "unconfirmed_parts"),
    ("root_stacks", "vouched_names", "validated_names"),
    ("trusts", "grant", "trust"),
]

Row = Mapping[Any, Any]


def upgrade() -> None:
    keyring: Keyring = context.config.attributes["keyring"]
    _merge_queues(keyring)
    op.add_column("root_stacks", sa.Column("reason_code", sa.String(32)))
    for name in ("root_stacks", "nested_stacks", "instances", "events"):
        _add_codes(keyring, _table(name))
    for old, new, column in _TABLES:
        op.drop_index(f"ix_{old}_{column}", old)
        op.rename_table(old, new)
        op.create_index(f"ix_{new}_{column}", new, [column])
    for name, old, new in _FIELDS:
        _rename_field(keyring, _table(name), old, new)


def _table(name: str) -> sa.Table:
    return sa.Table(name, sa.MetaData(), autoload_with=op.get_bind())


def _read(name: str, order: str) -> list[sa.RowMapping]:
    table = _table(name)
    return list(op.get_bind().execute(table.select().order_by(table.c[order])).mappings())


def _merge_queues(keyring: Keyring) -> None:
    roots = {row["id"]: row for row in _read("root_stacks", "id")}
    latest = {row["root_id"]: row for row in _read("operations", "created_at")}
    merged = {row["id"]: _from_operation(row, keyring) for row in latest.values()}
    for row in _read("orders", "number"):
        queued, begun = _from_order(row, roots[row["root_id"]], keyring), merged.pop(row["id"], {})
        progress = {key: begun[key] for key in begun.keys() - {"action", "phase"}}
        merged[row["id"]] = queued | progress
    for name in ("operations", "orders", "inbox"):
        op.drop_table(name)

    table = op.create_table(
        "operations",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.String(64), nullable=False, index=True),
        sa.Column("root_id", sa.String(36), nullable=False, index=True),
        sa.Column("stack_key", sa.String(64), nullable=False, index=True),
        sa.Column("project_id", sa.Text, nullable=False),
        sa.Column("target", sa.Text, nullable=False),
        sa.Column("phase", sa.String(16), nullable=False, index=True),
        sa.Column("pending_status", sa.String(32), index=True),
        sa.Column("by_command", sa.Boolean, nullable=False),
        sa.Column("interrupts", sa.Boolean, nullable=False),
        sa.Column("current", sa.Boolean, nullable=False),
        sa.Column("wake_at", sa.Float),
        sa.Column("signal_count", sa.Integer),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    for each in merged.values():
        root = roots[each["root_id"]]
        fields = {"target": "", "by_command": False, "current": False, **each}
        stops_others = each["action"]["type"] in ("change", "delete", "abandon", "cancel")
        plain = {key: fields.pop(key) for key in table.c.keys() & fields.keys()}
        plain |= {"stack_key": root["key"], "project_id": root["project_id"], "sealed": keyring.seal(fields)}
        op.get_bind().execute(table.insert(), plain | {"interrupts": stops_others and not plain["target"]})


def _from_operation(row: Row, keyring: Keyring) -> dict[str, Any]:
    kept = ("root_id", "verb", "revision_id", "replace", "converge", "rollback", "unattended")
    return {key: row[key] for key in (*kept, "timeout_minutes", "created_at")} | {
        "id": row["command_id"] or row["id"],
        "origin_id": row["id"],
        "action": {"type": "delete" if row["verb"] == "DELETE" else "change"},
        "approval": {"actions": keyring.unseal(row["sealed"])["approval"]},
        "by_command": not row["unattended"],
        "phase": "ended",
        "current": True,
    }


def _from_order(row: Row, root: Row, keyring: Keyring) -> dict[str, Any]:
    order = keyring.unseal(row["sealed"])
    deed, details = order["deed"], order["details"]
    fields = {key: order[key] for key in ("starts", "created_at", "request_id", "signal_url")} | {
        "id": row["id"],
        "root_id": row["root_id"],
        "target": row["target"],
        "pending_status": row["shown"],
        "phase": "queued",
        "trust": order["grant"],
        "action": {"type": deed, **details},
        "verb": _VERBS.get(deed, deed.upper()),
        "approval": {"actions": _EVERYTHING},
        "unattended": True,
        "timeout_minutes": root["timeout_minutes"] or 60,
    }
    if deed == "scale":
        fields["action"] = {"type": deed, "adjustment": details}
    elif deed == "cancel":
        fields["action"] = {"type": deed, "drain": not details["rollback"], **details}
    elif deed == "change":
        options = details["terms"]
        arguments = {key: details[key] for key in ("bundle", "acts_later")}
        arguments["validated_names"] = details["vouched_names"]
        fields["action"] = {"type": deed, "options": options, **arguments}
        fields |= details["carried"] | {key: details[key] for key in ("verb", "revision_id")}
        fields |= {key: options[key] for key in ("rollback", "converge")}
        fields["timeout_minutes"] = options["timeout_minutes"] or 60
    return fields


def _rows(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> Iterator[Row]:
    [key] = table.primary_key
    query = following = table.select().where(*conditions).order_by(key).limit(_AT_ONCE)
    while rows := list(op.get_bind().execute(following).mappings()):
        yield from rows
        following = query.where(key > rows[-1][key.name])


def _write(table: sa.Table, row: Row, **values: Any) -> None:
    [key] = table.primary_key
    op.get_bind().execute(table.update().where(key == row[key.name]), values)


def _rename_field(keyring: Keyring, table: sa.Table, old: str, new: str) -> None:
    for row in _rows(table):
        fields = keyring.unseal(row["sealed"])
        _write(table, row, sealed=keyring.seal({new if key == old else key: fields[key] for key in fields}))


def _add_codes(keyring: Keyring, table: sa.Table) -> None:
    """Only a root stack's reasons, and failures, have a code."""
    conditions = [] if table.name in ("root_stacks", "events") else [table.c.status == "FAILED"]
    if table.name == "events":
        conditions = [(table.c.path == "") | table.c.state.endswith("FAILED")]
    for row in _rows(table, *conditions):
        private = keyring.unseal(row["sealed"])
        if not (coded := _coded(private["reason"], row.get("state") or row["status"])):
            continue
        plain = {"reason_code": coded.pop("reason_code")} if "reason_code" in table.c else {}
        _write(table, row, sealed=keyring.seal(private | coded), **plain)


def _coded(reason: str, status: str) -> dict[str, Any]:
    if reason in _CODES:
        return {"reason_code": _CODES[reason]}
    if not status.endswith("FAILED") or not (failure := _FAILURE.fullmatch(reason)):
        return {}
    if failure["path"] == "Interrupted":
        return {"reason_code": "superseded" if "taken over" in reason else "interrupted"}
    return {"reason_code": "resource_failed", "reason_data": failure.groupdict("")}
