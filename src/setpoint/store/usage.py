"""Counts the bytes that each stack and project holds, as rows are written, and refuses what does not fit.

Nothing here refuses a write that records what has happened. Work asks before it begins.
"""

import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any
from weakref import WeakSet

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Executable,
    Table,
    bindparam,
    delete,
    func,
    insert,
    select,
    text,
)

from setpoint.model.records import RootStack
from setpoint.model.usage import StateFull, StateLimits, shown_size
from setpoint.store import tables
from setpoint.store.database import Database

ROW_BYTES = 256
"""What a row takes besides its texts: ids, times and indexes."""
_AT_ONCE = 500
_LEEWAY = 1.25
"""An update is stored before it can free anything, so it may pass a limit by this factor."""
_EVENT_STEP = 2**16

_USAGE, _EVENTS, _QUEUE = tables.usage, tables.events, tables.operations
_OF_STACK = (tables.instances, tables.nested_stacks, tables.revisions, tables.snapshots, tables.signals)
_OF_PROJECT = (tables.software_configs, tables.software_deployments, tables.retained)

# SQLite and PostgreSQL spell this alike, but SQLAlchemy has it only in a dialect of each.
_ADD = text(
    "INSERT INTO usage (project_id, root_id, deleted, bytes, event_bytes) "
    "VALUES (:project, :root, :deleted, :bytes, :events) ON CONFLICT (project_id, root_id) DO UPDATE SET "
    "deleted = usage.deleted OR excluded.deleted, bytes = usage.bytes + excluded.bytes, "
    "event_bytes = usage.event_bytes + excluded.event_bytes"
)
_TOTALS = select(_USAGE.c.bytes, _USAGE.c.event_bytes).where(
    _USAGE.c.project_id == bindparam("project"), _USAGE.c.root_id == bindparam("root")
)
_IN_PROJECT = (_USAGE.c.project_id == bindparam("project")) & ~_USAGE.c.deleted
_PROJECT_BYTES = select(func.sum(_USAGE.c.bytes)).where(_IN_PROJECT)
_PROJECT_EVENTS = select(func.sum(_USAGE.c.event_bytes)).where(_IN_PROJECT)


@cache
def _texts(table: Table) -> tuple[Column[Any], ...]:
    return tuple(column for column in table.c if isinstance(column.type, tables.Words))


@cache
def size_in(table: Table) -> ColumnElement[int]:
    """The bytes of a row, in SQL."""
    size: ColumnElement[int] = func.length(table.c.sealed) + ROW_BYTES
    for column in _texts(table):
        size += func.length(column)
    return size


_QUEUED = select(func.sum(size_in(_QUEUE))).where(tables.IS_IN_QUEUE)
_QUEUED_FOR_STACK = _QUEUED.where(_QUEUE.c.root_id == bindparam("root"))
_QUEUED_IN_PROJECT = _QUEUED.where(
    _QUEUE.c.root_id.in_(
        select(tables.root_stacks.c.id).where(tables.root_stacks.c.project_id == bindparam("project"))
    )
)


def size_of(table: Table, row: Mapping[str, Any]) -> int:
    """The bytes of a row that is about to be written, counted as `size_in` does."""
    texts = (tables.spelled_out(row[column.name]) for column in _texts(table))
    return len(row["sealed"]) + ROW_BYTES + sum(map(len, texts))


class _Deletion:
    """Deletes rows, and gives the bytes of each."""

    def __init__(self, table: Table, which: ColumnElement[bool]) -> None:
        self._sizes, self._delete = select(size_in(table)).where(which), delete(table).where(which)
        self._returning = self._delete.returning(size_in(table))

    def run(self, connection: Connection, **values: Any) -> Sequence[int]:
        if connection.dialect.name != "sqlite":
            return connection.scalars(self._returning, values).all()
        # SQLite has RETURNING only from 3.35. It has one writer at a time, so nothing comes in between.
        if sizes := connection.scalars(self._sizes, values).all():
            connection.execute(self._delete, values)
        return sizes


@cache
def _deletion(column: Column[Any]) -> _Deletion:
    return _Deletion(column.table, column.in_(bindparam("ids", expanding=True)))


_insertion = cache(insert)


@cache
def _stack_total() -> Executable:
    sums = (
        select(func.coalesce(func.sum(size_in(table)), 0)).where(table.c.root_id == bindparam("root"))
        for table in _OF_STACK
    )
    return select(*(each.scalar_subquery() for each in sums))


def add(
    connection: Connection, project_id: str, root_id: str, size: int, events: int = 0, deleted: bool = False
) -> tuple[int, int]:
    """Add to a stack's usage, and return its bytes and event bytes. This locks its row until the commit."""
    values = {"project": project_id, "root": root_id, "deleted": deleted, "bytes": size, "events": events}
    connection.execute(_ADD, values)
    total, event_total = connection.execute(_TOTALS, {"project": project_id, "root": root_id}).one()
    return total, event_total


def remove_events(connection: Connection, project_id: str, root_id: str, which: ColumnElement[bool]) -> int:
    """Delete these events of a stack, and return how many there were."""
    add(connection, project_id, root_id, 0)  # Whoever removes events takes this lock first.
    sizes = _Deletion(_EVENTS, (_EVENTS.c.root_id == root_id) & which).run(connection)
    add(connection, project_id, root_id, 0, -sum(sizes))
    return len(sizes)


class Writes:
    """Inserts and deletes in one transaction, and notes the bytes that they add."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._added: dict[Table, int] = {}

    def insert(self, table: Table, rows: Sequence[Mapping[str, Any]]) -> None:
        self.connection.execute(_insertion(table), rows)
        self._added[table] = self._added.get(table, 0) + sum(size_of(table, row) for row in rows)

    def delete(self, column: Column[Any], ids: Sequence[str]) -> None:
        for start in range(0, len(ids), _AT_ONCE):
            freed = _deletion(column).run(self.connection, ids=ids[start : start + _AT_ONCE])
            self._added[column.table] = self._added.get(column.table, 0) - sum(freed)

    def added(self, among: Iterable[Table]) -> int:
        return sum(self._added.get(table, 0) for table in among)


class Usage:
    def __init__(self, database: Database, limits: StateLimits) -> None:
        self._database, self.limits = database, limits
        self._meters: WeakSet[Meter] = WeakSet()
        self._mutex = threading.Lock()

    def record(self, writes: Writes, project_id: str, root: RootStack | None = None) -> int:
        """Count what a transaction wrote, as its last step. Gives the stack's bytes."""
        connection, total = writes.connection, 0
        if root:
            size, events = writes.added(_OF_STACK), writes.added([_EVENTS])
            total, kept = add(connection, project_id, root.id, size, events, root.deleted_at is not None)
            if events:
                self._prune_events(connection, root, kept - events, kept)
        if outside := writes.added(_OF_PROJECT):
            add(connection, project_id, "", outside)
        return total

    def _prune_events(self, connection: Connection, root: RootStack, before: int, now: int) -> None:
        """Keep events to a quarter of the stack's limit, or to its share if its project has too many."""
        limits, most = self.limits, self.limits.stack_bytes // 4
        if limits.project_bytes:
            share = limits.project_bytes // 4 // limits.stacks_per_project
            if now > share and now // _EVENT_STEP != before // _EVENT_STEP:
                held = connection.scalar(_PROJECT_EVENTS, {"project": root.project_id}) or 0
                most = min(most, share) if held > limits.project_bytes // 4 else most
        if now <= most:
            return
        # A quarter goes at once, so that this is rare. The newest event always stays.
        newer = func.sum(size_in(_EVENTS)).over(order_by=_EVENTS.c.number.desc()) - size_in(_EVENTS)
        ranked = select(_EVENTS.c.number, newer.label("newer")).where(_EVENTS.c.root_id == root.id).subquery()
        last = connection.scalar(select(func.max(ranked.c.number)).where(ranked.c.newer > most * 3 // 4))
        remove_events(connection, root.project_id, root.id, _EVENTS.c.number <= (last or 0))

    def meter(self, connection: Connection, root: RootStack) -> "Meter":
        """A meter for a new owner. The stack is recounted, since a request may have stored its template."""
        noted, _ = add(connection, root.project_id, root.id, 0)
        total = int(sum(connection.execute(_stack_total(), {"root": root.id}).one()))
        add(connection, root.project_id, root.id, total - noted)
        meter = Meter(self, root, total)
        with self._mutex:
            self._meters.add(meter)
        return meter

    def of_stack(self, root: RootStack) -> int:
        ours = (_USAGE.c.project_id == root.project_id) & (_USAGE.c.root_id == root.id)
        with self._database.transaction() as connection:
            return connection.scalar(select(_USAGE.c.bytes).where(ours)) or 0

    def of_project(self, project_id: str) -> int:
        """A project's bytes, with its queued operations. Events and deleted stacks are pruned instead."""
        with self._database.transaction() as connection:
            sums = (_PROJECT_BYTES, _QUEUED_IN_PROJECT)
            return sum(int(connection.scalar(each, {"project": project_id}) or 0) for each in sums)

    def _queued(self, root: RootStack) -> int:
        with self._database.transaction() as connection:
            return int(connection.scalar(_QUEUED_FOR_STACK, {"root": root.id}) or 0)

    def uncommitted(self, project_id: str) -> int:
        """What the operations of this process have reserved, and not yet written."""
        with self._mutex:
            return sum(each.uncommitted for each in self._meters if each.root.project_id == project_id)

    def template_size(self, root: RootStack) -> int:
        revisions = tables.revisions
        query = select(size_in(revisions)).where(revisions.c.id == root.revision_id)
        with self._database.transaction() as connection:
            return connection.scalar(query) or 0

    def admit(self, project_id: str, root: RootStack | None, size: int, *, leeway: bool = False) -> None:
        """Raises `StateFull` unless this many more bytes fit."""
        if root:
            queued = self._queued(root)
            self.check_stack(root, self.of_stack(root) + queued + size, leeway)
        if self.limits.project_bytes:
            self.check_project(self.of_project(project_id) + size, leeway)

    def admit_update(self, root: RootStack, size: int, template_size: int) -> None:
        """Check that an update fits. One with no larger a template always does, if nothing else is queued."""
        if template_size > self.template_size(root) or self._queued(root):
            self.admit(root.project_id, root, size, leeway=True)

    def check_stack(self, root: RootStack, total: int, leeway: bool) -> None:
        if total > (most := self.limits.stack_bytes) * (_LEEWAY if leeway else 1):
            raise StateFull(
                f"With this, stack {root.name} is over the limit of {shown_size(most)} in the state. "
                "Remove some of its resources or snapshots."
            )

    def check_project(self, total: int, leeway: bool) -> None:
        if (most := self.limits.project_bytes) and total > most * (_LEEWAY if leeway else 1):
            raise StateFull(
                f"With this, the project is over the limit of {shown_size(most)} in the state. "
                "Delete some of its stacks, snapshots or software configs."
            )


class Meter:
    """The bytes of a claimed stack: those that are committed, and those that its steps are about to write."""

    def __init__(self, usage: Usage, root: RootStack, committed: int) -> None:
        self.usage, self.root, self._committed = usage, root, committed
        self._at_first = committed
        self.reserved = self._written = 0
        """The bytes reserved and written so far. Both only grow, since different threads raise them."""
        self._project: int | None = None

    @property
    def uncommitted(self) -> int:
        return self.reserved - self._written

    def reserve(self, size: int, *, leeway: bool = False, force: bool = False) -> None:
        """Reserve bytes for a coming write. Raises `StateFull` if they do not fit, unless `force`."""
        usage, root = self.usage, self.root
        if size <= 0:
            return
        if not force:
            usage.check_stack(root, self.uncommitted + self._committed + size, leeway)
        if not force and usage.limits.project_bytes:
            uncommitted = usage.uncommitted(root.project_id)
            if (project := self._project) is None:
                project = self._project = usage.of_project(root.project_id)
            usage.check_project(uncommitted + project + size, leeway)
        self.reserved += size

    def fits_for_now(self, size: int) -> bool:
        """Whether a deletion may store this briefly: up to twice the limit, and past that one at a time."""
        total = self.uncommitted + self._committed
        return total + size <= 2 * self.usage.limits.stack_bytes or total <= self._at_first + size // 2

    def note_commit(self, total: int, reserved: int) -> None:
        """Record a commit. `reserved` is what had been reserved when its batch was made."""
        self._committed, self._project = total, None
        self._written = max(self._written, reserved)
