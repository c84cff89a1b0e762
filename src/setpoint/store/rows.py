"""Records to rows and back."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from functools import cache
from typing import Any, TypeAlias, TypeVar

import msgspec
from sqlalchemy import Table

from setpoint.model.bundle import Bundle
from setpoint.model.callbacks import Signal
from setpoint.model.heat import Takeover
from setpoint.model.history import HistoryEntry
from setpoint.model.notifications import Notification
from setpoint.model.operations import Operation, StackSnapshot, StackTrust
from setpoint.model.records import (
    Event,
    NestedStack,
    ResourceInstance,
    Retained,
    RootStack,
    StackInput,
    Status,
    UnconfirmedCreate,
    Verb,
)
from setpoint.store import SEALED_REASON, tables
from setpoint.store.errors import StoreError
from setpoint.store.keys import Keyring

T = TypeVar("T")
Row: TypeAlias = dict[str, Any]
Record: TypeAlias = (
    NestedStack
    | Notification
    | ResourceInstance
    | Operation
    | UnconfirmedCreate
    | StackTrust
    | StackSnapshot
    | Signal
    | Retained
    | HistoryEntry
    | StackInput
    | Takeover
)

TABLES: Mapping[type, Table] = {
    NestedStack: tables.nested_stacks,
    Notification: tables.outbox,
    ResourceInstance: tables.instances,
    Operation: tables.operations,
    UnconfirmedCreate: tables.unconfirmed_creates,
    StackTrust: tables.trusts,
    StackSnapshot: tables.snapshots,
    Signal: tables.signals,
    Retained: tables.retained,
    HistoryEntry: tables.history,
    StackInput: tables.stack_inputs,
    Takeover: tables.takeovers,
}
_COLUMNS = {record: frozenset(table.columns.keys()) for record, table in TABLES.items()}
_EVENT_COLUMNS = frozenset(tables.events.columns.keys())
_ROOT_COLUMNS = frozenset(tables.root_stacks.columns.keys()) - {"reason"}

_DIGESTED = ("physical_id", "guest")
"""Fields that rows are looked up by. They may come from a hidden parameter, so only a digest is in clear."""


@cache
def _field_names(record_class: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(record_class))


def flat(record: Record | RootStack | Event) -> Row:
    return {name: getattr(record, name) for name in _field_names(record.__class__)}  # type: ignore[arg-type]


def to_row(record: Record, root: RootStack, keyring: Keyring) -> Row:
    row = flat(record)
    if isinstance(record, Notification):
        return _sealed(row, _COLUMNS[Notification], keyring)
    if isinstance(record, UnconfirmedCreate):
        sealed = keyring.seal(flat(row.pop("instance")))
        return row | {"stack_key": root.key, "sealed": sealed}
    if isinstance(record, ResourceInstance):
        round_ = record.data.get("round") if record.guest is not None else None
        row["round_digest"] = keyring.digest(round_["id"]) if round_ else None
        row["round_began_at"] = round_["began_at"] if round_ else None
    if isinstance(record, Operation | StackSnapshot):
        row = msgspec.to_builtins(record)
    if isinstance(record, Operation):
        row |= {"project_id": root.project_id, "interrupts": record.interrupts}
        if record.number is None:
            del row["number"]
    return _sealed(row, _COLUMNS[type(record)], keyring) | {"root_id": root.id}


def revision_row(revision_id: str | None, bundle: Bundle | None, root: RootStack, keyring: Keyring) -> Row:
    return {"id": revision_id, "root_id": root.id, "sealed": keyring.seal(msgspec.to_builtins(bundle))}


def event_row(event: Event, root: RootStack, keyring: Keyring) -> Row:
    row = _sealed(flat(event), _EVENT_COLUMNS, keyring) | {"root_id": root.id}
    del row["number"]
    return row


def root_row(root: RootStack, keyring: Keyring) -> Row:
    """A root stack's row. A reason that quotes nobody is stored in clear too, so listing needs no key."""
    quotes = root.status is Status.FAILED or root.verb is Verb.ROLLBACK
    return _sealed(flat(root), _ROOT_COLUMNS, keyring) | {"reason": SEALED_REASON if quotes else root.reason}


def _sealed(row: Row, columns: frozenset[str], keyring: Keyring) -> Row:
    """Encrypt the fields that have no column, so that a new field is private unless it is given one."""
    private = {key: row.pop(key) for key in row.keys() - columns}
    if "reason" in private:
        private["reason"] = tables.spelled_out(private["reason"])
    for key in _DIGESTED:
        if (column := f"{key}_digest") in columns:
            row[column] = None if private[key] is None else keyring.digest(private[key])
    return row | {"sealed": keyring.seal(private)}


def resealed(row: Mapping[Any, Any], old: Keyring, new: Keyring) -> Row:
    """A row for another state, which has its own key and its own salt for digests."""
    values = {str(name): value for name, value in row.items()}
    if "sealed" not in values:
        return values
    private = old.unseal(values["sealed"])
    for column in [name for name, value in values.items() if name.endswith("_digest") and value]:
        key = column.removesuffix("_digest")
        values[column] = new.digest(private["data"]["round"]["id"] if key == "round" else private[key])
    return values | {"sealed": new.seal(private)}


def _typed(row: Mapping[Any, Any]) -> Row:
    values = dict(row)
    for column in (
        "root_id",
        "sealed",
        "physical_id_digest",
        "guest_digest",
        "round_digest",
        "round_began_at",
    ):
        values.pop(column, None)
    for key, kind in (("verb", Verb), ("status", Status)):
        if key in values:
            values[key] = kind(values[key])
    return values


def root_stack(row: Mapping[Any, Any], keyring: Keyring) -> RootStack:
    return RootStack(**opened(row, keyring))


def listed_root_stack(row: Mapping[Any, Any], keyring: Keyring) -> RootStack:
    """A root stack for a listing, which needs no key. It may lack the encrypted fields."""
    if row["reason"] == SEALED_REASON:
        with suppress(StoreError):
            return root_stack(row, keyring)
    return RootStack(**_typed(row))


def nested_stack(row: Mapping[Any, Any], keyring: Keyring) -> NestedStack:
    return NestedStack(**opened(row, keyring))


def opened(row: Mapping[Any, Any], keyring: Keyring) -> Row:
    return {**_typed(row), **keyring.unseal(row["sealed"])}


def instance(row: Mapping[Any, Any], keyring: Keyring) -> ResourceInstance:
    return ResourceInstance(**opened(row, keyring))


def _converted(row: Mapping[Any, Any], keyring: Keyring, kind: type[T]) -> T:
    columns = {str(name): value for name, value in row.items()}  # SQLAlchemy's names are a subclass of str.
    return msgspec.convert(columns | keyring.unseal(row["sealed"]), kind)


def snapshot(row: Mapping[Any, Any], keyring: Keyring) -> StackSnapshot:
    return _converted(row, keyring, StackSnapshot)


def history_entry(row: Mapping[Any, Any], keyring: Keyring) -> HistoryEntry:
    return _converted(row, keyring, HistoryEntry)


def unconfirmed(row: Mapping[Any, Any], keyring: Keyring) -> UnconfirmedCreate:
    sought = ResourceInstance(**_typed(keyring.unseal(row["sealed"])))
    return UnconfirmedCreate(id=row["id"], path=row["path"], expires_at=row["expires_at"], instance=sought)


def operation(row: Mapping[Any, Any], keyring: Keyring) -> Operation:
    return _converted(row, keyring, Operation)


def event(row: Mapping[Any, Any], keyring: Keyring) -> Event:
    return Event(**opened(row, keyring))
