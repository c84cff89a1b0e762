"""Records to rows and back."""

from collections.abc import Mapping
from dataclasses import astuple, fields
from functools import cache
from typing import Any, TypeAlias

from sqlalchemy import Table

from setpoint.model.callbacks import Signal
from setpoint.model.orders import Checkpoint, Deed, Delegation, Order
from setpoint.model.plans import Action, Approval, Grant
from setpoint.model.records import (
    Doubt,
    Event,
    Instance,
    NestedStack,
    Operation,
    Retained,
    RootStack,
    Status,
    Verb,
)
from setpoint.store import tables
from setpoint.store.keys import Keyring

Row: TypeAlias = dict[str, Any]
Record: TypeAlias = (
    NestedStack | Instance | Operation | Doubt | Order | Delegation | Checkpoint | Signal | Retained
)

TABLES: Mapping[type, Table] = {
    NestedStack: tables.nested_stacks,
    Instance: tables.instances,
    Operation: tables.operations,
    Doubt: tables.doubts,
    Order: tables.orders,
    Delegation: tables.delegations,
    Checkpoint: tables.checkpoints,
    Signal: tables.signals,
    Retained: tables.retained,
}
_COLUMNS = {record: frozenset(table.columns.keys()) for record, table in TABLES.items()}


@cache
def _field_names(record_class: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(record_class))


def flat(record: Record | RootStack | Event) -> Row:
    return {name: getattr(record, name) for name in _field_names(record.__class__)}  # type: ignore[arg-type]


def to_row(record: Record, root: RootStack, keyring: Keyring) -> Row:
    row = flat(record)
    if isinstance(record, Doubt):
        sealed = keyring.seal(flat(row.pop("instance")))
        return row | {"stack_key": root.key, "sealed": sealed}
    if "sealed" in (columns := _COLUMNS[type(record)]):
        # Whatever has no column is encrypted, so a new field is private unless it is given one.
        row["sealed"] = keyring.seal({key: row.pop(key) for key in row.keys() - columns})
    elif isinstance(record, Operation):
        row["approval"] = sorted(astuple(grant) for grant in record.approval.grants)
    return row | {"root_id": root.id}


def _typed(row: Mapping[Any, Any]) -> Row:
    values = dict(row)
    values.pop("root_id", None)
    values.pop("sealed", None)
    for key, kind in (("verb", Verb), ("status", Status)):
        if key in values:
            values[key] = kind(values[key])
    return values


def root_stack(row: Mapping[Any, Any]) -> RootStack:
    return RootStack(**_typed(row))


def nested_stack(row: Mapping[Any, Any]) -> NestedStack:
    return NestedStack(**_typed(row))


def opened(row: Mapping[Any, Any], keyring: Keyring) -> Row:
    return {**_typed(row), **keyring.unseal(row["sealed"])}


def instance(row: Mapping[Any, Any], keyring: Keyring) -> Instance:
    return Instance(**opened(row, keyring))


def order(row: Mapping[Any, Any], keyring: Keyring) -> Order:
    values = opened(row, keyring)
    values.update(root_id=row["root_id"], deed=Deed(values["deed"]))
    return Order(**values)


def doubt(row: Mapping[Any, Any], keyring: Keyring) -> Doubt:
    sought = Instance(**_typed(keyring.unseal(row["sealed"])))
    return Doubt(id=row["id"], path=row["path"], expires_at=row["expires_at"], instance=sought)


def operation(row: Mapping[Any, Any]) -> Operation:
    grants = (Grant(path, Action(action), *flags) for path, action, *flags in row["approval"])
    values: Row = _typed(row) | {"approval": Approval(grants)}
    return Operation(**values)


def event(row: Mapping[Any, Any]) -> Event:
    return Event(**{name: row[name] for name in _field_names(Event)})
