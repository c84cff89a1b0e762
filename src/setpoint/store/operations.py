"""The queue of each stack's operations. Submitting one never waits for the stack's owner."""

from typing import NamedTuple

from sqlalchemy import Executable, bindparam, delete, exists, func, insert, select

from setpoint.model.operations import Apply, Operation, Phase, StackExists, StackTrust
from setpoint.model.records import RootStack
from setpoint.model.values import Json
from setpoint.store import rows, tables
from setpoint.store.database import Database
from setpoint.store.errors import Duplicate
from setpoint.store.keys import Keyring

_ALL, _SIGNALS, _TRUSTS = tables.operations, tables.signals, tables.trusts
_OTHER = _ALL.alias("other")
# Building a query takes longer than running it, so those that every operation needs are built once.
_IS_OF_STACK = tables.IS_IN_QUEUE & (_ALL.c.stack_key == bindparam("key"))
_QUEUE = select(_ALL).where(_IS_OF_STACK).order_by(_ALL.c.number)
_INTERRUPTING = _QUEUE.where(_ALL.c.id != bindparam("running"), _ALL.c.interrupts)
_IDS = select(_ALL.c.id).where(_IS_OF_STACK)
_TRUST = select(_TRUSTS.c.sealed).where(_TRUSTS.c.id == bindparam("root"))
_RELEASED_TRUSTS = select(_TRUSTS).where(_TRUSTS.c.id != _TRUSTS.c.root_id)
_RELEASED_BY_ROOT = _RELEASED_TRUSTS.where(_TRUSTS.c.root_id == bindparam("root"))
_PENDING_STATUSES = select(_ALL.c.number, _ALL.c.root_id, _ALL.c.target, _ALL.c.pending_status).where(
    _ALL.c.pending_status > ""
)
_PENDING_OF_ROOT = _PENDING_STATUSES.where(_ALL.c.root_id == bindparam("root"))
_SIGNAL_COUNT = select(func.count()).where(_SIGNALS.c.root_id == _ALL.c.root_id).scalar_subquery()
_IS_WOKEN = (_ALL.c.wake_at <= bindparam("now")) | (_ALL.c.signal_count != _SIGNAL_COUNT)
_IS_HELD_UP = ~_ALL.c.interrupts & exists().where(
    _OTHER.c.stack_key == _ALL.c.stack_key, _OTHER.c.phase == Phase.WAITING
)
_DUE = select(_ALL.c.number, _ALL.c.stack_key, _ALL.c.project_id, _ALL.c.phase).where(
    tables.IS_IN_QUEUE,
    ~_ALL.c.by_command | (_ALL.c.phase == Phase.RUNNING),
    ((_ALL.c.phase == Phase.WAITING) & _IS_WOKEN) | ((_ALL.c.phase != Phase.WAITING) & ~_IS_HELD_UP),
)


class Due(NamedTuple):
    """A stack that has work for a service."""

    key: str
    project_id: str
    running: bool
    """Whether a worker or a command has begun it. That process may have died since."""


class Operations:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def submit(self, root: RootStack, operation: Operation, *, is_new: bool = False) -> None:
        """Store an operation. With `is_new`, store its stack and template in the same transaction."""
        written = [(_ALL, rows.to_row(operation, root, self._keyring))]
        if is_new:
            assert isinstance(operation.action, Apply)
            revision = rows.revision_row(root.revision_id, operation.action.bundle, root, self._keyring)
            written += [
                (tables.root_stacks, rows.root_row(root, self._keyring)),
                (tables.revisions, revision),
            ]
        try:
            with self._database.transaction(write=True) as connection:
                for table, values in written:
                    connection.execute(insert(table), values)
        except Duplicate:
            if not is_new:
                raise
            raise StackExists(f"There is a stack named {root.name} already.") from None

    def withdraw(self, operation_id: str) -> None:
        """Remove an operation, unless it has begun."""
        with self._database.transaction(write=True) as connection:
            connection.execute(delete(_ALL).where(_ALL.c.id == operation_id, _ALL.c.phase == Phase.QUEUED))

    def queue(self, stack_key: str) -> list[Operation]:
        """The stack's operations that have not ended, oldest first."""
        return self._read(_QUEUE, key=stack_key)

    def interrupting(self, running: Operation) -> list[Operation]:
        """The other operations in its queue that stop it."""
        return self._read(_INTERRUPTING, key=running.stack_key, running=running.id)

    def _read(self, query: Executable, **values: str) -> list[Operation]:
        with self._database.transaction() as connection:
            found = connection.execute(query, values).mappings().all()
        return [rows.operation(row, self._keyring) for row in found]

    def ids(self, stack_key: str) -> list[str]:
        """The ids of the operations in `queue`. Unlike that, it decrypts nothing."""
        with self._database.transaction() as connection:
            return list(connection.scalars(_IDS, {"key": stack_key}))

    def awaits_worker(self, stack_key: str) -> bool:
        """Whether the first of `queue` waits, or is yet to be begun, for a service. This needs no key."""
        query = select(_ALL.c.phase, _ALL.c.pending_status).where(
            tables.IS_IN_QUEUE, _ALL.c.stack_key == stack_key
        )
        with self._database.transaction() as connection:
            first = connection.execute(query.order_by(_ALL.c.number).limit(1)).first()
        return first is not None and (first.phase == Phase.WAITING or first.pending_status is not None)

    def due(self, now: float) -> list[Due]:
        """The stacks that run or are ready to, the one that has waited longest first."""
        with self._database.transaction() as connection:
            found = sorted(connection.execute(_DUE, {"now": now}))
        running = {key for _, key, _, phase in found if phase == Phase.RUNNING}
        projects = {key: project_id for _, key, project_id, _ in found}
        return [Due(key, project_id, key in running) for key, project_id in projects.items()]

    def busy_stacks(self) -> int:
        """How many stacks have an operation for a service, whether that runs or waits."""
        query = select(func.count(_ALL.c.stack_key.distinct())).where(tables.IS_IN_QUEUE, ~_ALL.c.by_command)
        with self._database.transaction() as connection:
            return connection.execute(query).scalar_one()

    def pending_statuses(self, root_id: str | None = None) -> dict[tuple[str, str], str]:
        """By root id and target, the status that the queued operations of one stack, or all, promise.

        Read it before the stacks.
        """
        query = _PENDING_OF_ROOT if root_id else _PENDING_STATUSES
        with self._database.transaction() as connection:
            found = sorted(connection.execute(query, {"root": root_id}))
        return {(root, target): status for _, root, target, status in found}

    def trust(self, root_id: str) -> Json:
        """A stack's own trust. None if it has only been run from the command line, or has been deleted."""
        with self._database.transaction() as connection:
            sealed = connection.scalar(_TRUST, {"root": root_id})
        return sealed and self._keyring.unseal(sealed)["trust"]

    def released_trusts(self, root_id: str | None = None) -> list[tuple[str, StackTrust]]:
        """The trusts that one stack, or any, has released, each with the id of its stack."""
        query = _RELEASED_BY_ROOT if root_id else _RELEASED_TRUSTS
        with self._database.transaction() as connection:
            found = connection.execute(query, {"root": root_id}).all()
        return [(row.root_id, StackTrust(id=row.id, **self._keyring.unseal(row.sealed))) for row in found]

    def forget_trust(self, released: StackTrust) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(delete(_TRUSTS).where(_TRUSTS.c.id == released.id))
