"""Reads and writes what guests need: their instances and signals. It never waits for a stack's owner."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement, func, select

from setpoint.model.callbacks import Signal, SignalRefused
from setpoint.model.operations import Operation
from setpoint.model.records import Event, ResourceInstance, RootStack, Verb
from setpoint.model.usage import SMALL, StateFull, stored_size
from setpoint.store import rows, tables
from setpoint.store.database import Database
from setpoint.store.keys import Keyring
from setpoint.store.usage import Usage, Writes

MOST_SIGNALS = 10_000
MOST_BYTES = 32 * 2**20
"""`MOST_SIGNALS` and `MOST_BYTES` are limits for one topic of one instance."""
MOST_QUEUED = 50
"""The queue's limit for signals. It is below that for users' requests, so alarms cannot shut those out."""

_SIGNALS, _INSTANCES, _ROOTS = tables.signals, tables.instances, tables.root_stacks


class Guests:
    def __init__(self, database: Database, keyring: Keyring, usage: Usage) -> None:
        self._database, self._keyring, self._usage = database, keyring, usage

    def holder(self, instance_id: str) -> tuple[RootStack, ResourceInstance] | None:
        with self._database.transaction() as connection:
            row = (
                connection.execute(select(_INSTANCES).where(_INSTANCES.c.id == instance_id))
                .mappings()
                .first()
            )
            if row is None:
                return None
            root = connection.execute(select(_ROOTS).where(_ROOTS.c.id == row["root_id"])).mappings().one()
        return rows.root_stack(root, self._keyring), rows.instance(row, self._keyring)

    def named(self, stack_id: str, name: str) -> list[tuple[RootStack, ResourceInstance]]:
        """The instances of a resource of a root or nested stack that was taken over with users of Heat's."""
        nested = tables.nested_stacks
        root_id = func.coalesce(
            select(nested.c.root_id).where(nested.c.id == stack_id).scalar_subquery(), stack_id
        )
        query = select(_ROOTS).where(_ROOTS.c.id == root_id, _ROOTS.c.stack_user_project_id.is_not(None))
        with self._database.transaction() as connection:
            if (row := connection.execute(query).mappings().first()) is None:
                return []
        root = rows.root_stack(row, self._keyring)
        columns = _INSTANCES.c
        found = self._instances(
            columns.root_id == root.id, columns.stack_id == stack_id, columns.name == name
        )
        return [(root, each) for each in found]

    def path_of(self, root: RootStack, instance: ResourceInstance) -> str:
        names, stack_id = [instance.name], instance.stack_id
        query = select(_INSTANCES.c.name, _INSTANCES.c.stack_id).where(_INSTANCES.c.root_id == root.id)
        with self._database.transaction() as connection:
            while stack_id != root.id:
                holds_it = _INSTANCES.c.physical_id_digest == self._keyring.digest(stack_id)
                if not (above := connection.execute(query.where(holds_it)).first()):
                    break
                names.insert(0, above.name)
                stack_id = above.stack_id
        return "/".join(names)

    def siblings(self, root: RootStack, instance: ResourceInstance) -> dict[str, ResourceInstance]:
        """The current instance of each resource in the same stack."""
        found = self._instances(_INSTANCES.c.root_id == root.id, _INSTANCES.c.stack_id == instance.stack_id)
        return {each.name: each for each in sorted(found, key=lambda each: each.rank)}

    def _instances(self, *conditions: ColumnElement[bool]) -> list[ResourceInstance]:
        with self._database.transaction() as connection:
            found = connection.execute(select(_INSTANCES).where(*conditions)).mappings().all()
        return [rows.instance(row, self._keyring) for row in found]

    def post(self, root: RootStack, event: Event | None, sent: Signal | Operation | None = None) -> None:
        """Store an event, and a signal or an operation, in one transaction."""
        if isinstance(sent, Signal):
            self._admit(root, sent)
        with self._database.transaction(write=True) as connection:
            writes = Writes(connection)
            if isinstance(sent, Signal):
                size = select(func.count(), func.coalesce(func.sum(func.length(_SIGNALS.c.sealed)), 0))
                count, total = connection.execute(size.where(_about(sent.instance_id, sent.topic))).one()
                if count >= MOST_SIGNALS or total >= MOST_BYTES:
                    raise SignalRefused("The resource holds as many signals as it may.")
            elif sent:
                waiting = select(func.count()).where(
                    tables.IS_IN_QUEUE, tables.operations.c.root_id == root.id
                )
                if connection.execute(waiting).scalar_one() >= MOST_QUEUED:
                    raise SignalRefused(f"The stack has {MOST_QUEUED} operations queued already.")
            if sent:
                row = _unnumbered(rows.to_row(sent, root, self._keyring))
                writes.insert(rows.TABLES[type(sent)], [row])
            if event:
                writes.insert(tables.events, [rows.event_row(event, root, self._keyring)])
            self._usage.record(writes, root.project_id, root)

    def _admit(self, root: RootStack, signal: Signal) -> None:
        """Refuse a signal that does not fit, except the first that a hook or a deletion waits for."""
        size = stored_size(signal.body)
        try:
            self._usage.admit(root.project_id, root, size)
        except StateFull:
            earlier = select(_SIGNALS.c.number).where(_about(signal.instance_id, signal.topic)).limit(1)
            with self._database.transaction() as connection:
                is_first = connection.scalar(earlier) is None
            if not (is_first and (size <= SMALL or root.verb is Verb.DELETE)):
                raise SignalRefused("The stack or its project holds as much as it may.") from None

    def signals(self, instance_id: str, topic: str = "") -> list[Signal]:
        """An instance's signals on a topic, oldest first."""
        query = select(_SIGNALS).where(_about(instance_id, topic)).order_by(_SIGNALS.c.number)
        with self._database.transaction() as connection:
            found = connection.execute(query).mappings().all()
        return [Signal(**_unnumbered(rows.opened(row, self._keyring))) for row in found]

    def total(self, root: RootStack) -> int:
        """How many signals the stack holds."""
        with self._database.transaction() as connection:
            return connection.execute(select(func.count()).where(_SIGNALS.c.root_id == root.id)).scalar_one()

    def counts(self, instance_ids: Sequence[str]) -> dict[str, list[int]]:
        """For each instance, numbers that change whenever its signals do."""
        key = _SIGNALS.c.instance_id
        query = select(key, func.count(), func.max(_SIGNALS.c.number))
        query = query.where(tables.is_among(key, instance_ids))
        with self._database.transaction() as connection:
            found = {id_: numbers for id_, *numbers in connection.execute(query.group_by(key))}
        return {id_: found.get(id_, [0, 0]) for id_ in instance_ids}


def _about(instance_id: str, topic: str) -> ColumnElement[bool]:
    return (_SIGNALS.c.instance_id == instance_id) & (_SIGNALS.c.topic == topic)


def _unnumbered(row: Mapping[str, Any]) -> rows.Row:
    return {key: value for key, value in row.items() if key != "number"}
