"""Records to rows and back."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import MISSING, fields
from functools import cache
from operator import attrgetter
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
    LastApplied,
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

_NUMEROUS = {
    ResourceInstance: _COLUMNS[ResourceInstance],
    NestedStack: _COLUMNS[NestedStack],
    Event: _EVENT_COLUMNS,
}
"""The records whose empty fields are not stored, with their columns, which are."""
_STATUSES = {each.value: each for each in (*Verb, *Status)}
_NOT_FIELDS = ("root_id", "sealed", "physical_id_digest", "guest_digest", "round_digest", "round_began_at")

_DIGESTED = ("physical_id", "guest")
"""Fields that rows are looked up by. They may come from a hidden parameter, so only a digest is in clear."""


_ALWAYS = object()


@cache
def _layout(record_class: type) -> tuple[list[str], Callable[[Any], tuple[Any, ...]], list[Any]]:
    """The names of a record's fields, their getter, and for each the value at which it is left out."""
    every, blanks = fields(record_class), []
    for each in every:
        default = each.default if each.default_factory is MISSING else each.default_factory()
        is_optional = record_class in _NUMEROUS and each.name not in _NUMEROUS[record_class]
        blanks.append(default if is_optional and not default else _ALWAYS)
    return [each.name for each in every], attrgetter(*(each.name for each in every)), blanks


def flat(record: Record | RootStack | Event) -> Row:
    names, values, blanks = _layout(record.__class__)  # type: ignore[arg-type]
    return {
        name: value
        for name, value, blank in zip(names, values(record), blanks, strict=True)
        if value != blank
    }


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
            row[column] = None if private.get(key) is None else keyring.digest(private[key])
    row["sealed"] = keyring.seal(private)
    return row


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
    for column in _NOT_FIELDS:
        values.pop(column, None)
    for key in ("verb", "status"):
        if key in values:
            values[key] = _STATUSES[values[key]]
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
    stack = NestedStack(**opened(row, keyring))
    stack.last_applied = msgspec.convert(stack.last_applied, LastApplied) if stack.last_applied else None
    return stack


def opened(row: Mapping[Any, Any], keyring: Keyring) -> Row:
    values = _typed(row)
    values.update(keyring.unseal(row["sealed"]))
    return values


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
