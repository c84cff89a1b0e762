"""The state of all stacks: what anyone may read, and the way to a claim."""

import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Result,
    Table,
    bindparam,
    func,
    insert,
    select,
    update,
)

from setpoint.model.bundle import Bundle
from setpoint.model.operations import Operation
from setpoint.model.records import (
    Event,
    NestedStack,
    ResourceInstance,
    RootStack,
    StackInput,
    Status,
    UnconfirmedCreate,
)
from setpoint.model.software import Config, Deployment
from setpoint.model.usage import StateLimits
from setpoint.store import rows, tables
from setpoint.store.claim import Claim
from setpoint.store.copying import Copier
from setpoint.store.database import Database
from setpoint.store.errors import ClaimLost, Overtaken, StoreError
from setpoint.store.guests import Guests
from setpoint.store.history import History
from setpoint.store.hosts import HostRecords
from setpoint.store.listings import EventQuery, Listings
from setpoint.store.locks import Lock
from setpoint.store.opening import open_state, sealed_salt
from setpoint.store.operations import Operations
from setpoint.store.outbox import Outbox
from setpoint.store.paging import Page
from setpoint.store.queries import Queries
from setpoint.store.site import Site
from setpoint.store.software import Repository
from setpoint.store.sqlite import SqliteDatabase
from setpoint.store.upkeep import Upkeep
from setpoint.store.usage import Usage

# Building a query takes longer than running it, so those for reading a stack are built once.
_REVISION = select(tables.revisions.c.sealed).where(tables.revisions.c.id == bindparam("id"))
_COUNT_LIVING = select(func.count()).where(
    tables.root_stacks.c.project_id == bindparam("project"),
    tables.root_stacks.c.region == bindparam("region"),
    tables.IS_LIVING,
)
_COUNT_INSTANCES = select(func.count()).where(tables.instances.c.root_id == bindparam("root"))
_CURRENT_OPERATION = select(tables.operations).where(
    tables.operations.c.root_id == bindparam("root"), tables.operations.c.current
)
_UNCONFIRMED_CREATES = select(tables.unconfirmed_creates).where(
    tables.unconfirmed_creates.c.stack_key == bindparam("key")
)


@dataclass
class StoredStack:
    """One root stack at one moment."""

    root: RootStack
    nested: list[NestedStack]
    instances: list[ResourceInstance]
    unconfirmed_creates: list[UnconfirmedCreate]
    operation: Operation | None


def is_url(location: Path | str) -> bool:
    return isinstance(location, str) and "://" in location


class Store:
    def __init__(
        self,
        location: Path | str,
        key_file: Path | None = None,
        busy_seconds: float = 10,
        *,
        lease_seconds: float = 30,
        migrate: bool = False,
        limits: StateLimits | None = None,
    ) -> None:
        """Open a SQLite file or a PostgreSQL URL, and give it the schema if it is empty.

        A file is migrated at once, and its key defaults to its name plus `.key`. A database may have other
        users, so it is migrated only when asked.
        """
        try:
            if is_url(location):
                from setpoint.store.postgresql import PostgresqlDatabase

                self._database: Database = PostgresqlDatabase(str(location), busy_seconds, lease_seconds)
            else:
                path = Path(location).resolve()  # All spellings of one file must share their locks.
                self._database, migrate = SqliteDatabase(path, busy_seconds), True
            self.keyring = open_state(self._database, key_file, migrate=migrate)
            self._url = str(location) if is_url(location) else None
            if self._url and not key_file:
                from setpoint.store.neighbours import remember

                remember(self._url, self.keyring.path)
        except OSError as error:
            raise StoreError(f"Cannot use {error.filename} for the state: {error.strerror}.") from None
        self.name = self._database.name
        """The state's path, or its URL without the password."""
        self.one_moment = self._database.one_moment
        self.usage = Usage(self._database, limits or StateLimits())
        self.hosts = HostRecords(self._database)
        self.operations = Operations(self._database, self.keyring)
        self.history = History(self._database, self.keyring)
        self.outbox = Outbox(self._database, self.keyring)
        self.copier = Copier(self._database, self.keyring)
        self.listings = Listings(self._database, self.keyring)
        self.queries = Queries(self._database, self.keyring)
        self.configs = Repository(self._database, self.keyring, self.usage, tables.software_configs, Config)
        self.deployments = Repository(
            self._database, self.keyring, self.usage, tables.software_deployments, Deployment
        )
        self.guests = Guests(self._database, self.keyring, self.usage)
        self.site = Site(self._database, self.keyring)
        self.upkeep = Upkeep(self._database, self.keyring)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._database.close()

    def lock(self, key: str) -> Lock:
        return self._database.lock(key)

    def check_key(self) -> None:
        """Refuse a key that is not the one with which others have written to this state."""
        self.keyring.unseal(sealed_salt(self._database))

    def roots(self, *, living: bool = False, **equal: str | None) -> list[RootStack]:
        """Root stacks, oldest first, whose `id`, `key`, `name`, `project_id` and so on are as given."""
        given = {name: value for name, value in equal.items() if value is not None}
        with self._database.transaction() as connection:
            found = _as_dicts(connection.execute(_roots(living, *given), given))
            return [rows.listed_root_stack(row, self.keyring) for row in found]

    def count_living(self, project_id: str, region: str) -> int:
        with self._database.transaction() as connection:
            return connection.scalar(_COUNT_LIVING, {"project": project_id, "region": region}) or 0

    def read_stack(
        self, root: RootStack, earlier: StoredStack | None = None, *, to_show: bool = False
    ) -> StoredStack:
        """Read a whole stack. For a root that is not stored, only the unconfirmed creates under its name.

        The resources of an `earlier` reading are used again, if they are still what is stored.
        `to_show` leaves out the unconfirmed creates and the last operation, if the stack is complete.
        """
        with self._database.transaction() as connection:
            stored = connection.execute(_roots(False, "id"), {"id": root.id}).mappings().first()
            unconfirmed_creates, current = [], None
            if not (to_show and stored and stored["status"] == Status.COMPLETE):
                tokens = connection.execute(_UNCONFIRMED_CREATES, {"key": root.key})
                unconfirmed_creates = list(tokens.mappings())
                current = connection.execute(_CURRENT_OPERATION, {"root": root.id}).mappings().first()
            keyring = self.keyring.as_it_is_now()
            root = rows.root_stack(stored, keyring) if stored else root
            if earlier and _is_current(connection, earlier, root):
                nested, instances = earlier.nested, earlier.instances
            else:
                found = _owned(connection, tables.nested_stacks, root)
                nested = [rows.nested_stack(row, keyring) for row in found]
                found = _owned(connection, tables.instances, root)
                instances = [rows.instance(row, keyring) for row in found]
            return StoredStack(
                root=root,
                nested=nested,
                instances=instances,
                unconfirmed_creates=[rows.unconfirmed(row, keyring) for row in unconfirmed_creates],
                operation=rows.operation(current, keyring) if current else None,
            )

    def revision(self, revision_id: str) -> Bundle:
        with self._database.transaction() as connection:
            sealed = connection.scalar(_REVISION, {"id": revision_id})
        if sealed is None:
            raise Overtaken("The stack changed while it was being read. Try again.")
        return Bundle(**self.keyring.unseal(sealed))

    def events(self, root: RootStack, after: int = 0) -> list[Event]:
        return list(
            self.listings.events(EventQuery(root_id=root.id), Page(after=(after,) if after else None))
        )

    def holders(self, physical_id: str, neighbour: RootStack) -> list[tuple[str, ResourceInstance]]:
        """The instances with this id in the other stacks of the same project, each with its stack's name."""
        holds_it = tables.instances.c.physical_id_digest == self.keyring.digest(physical_id)
        return self._in_other_stacks(holds_it, neighbour)

    def instances_of(
        self, kinds: Collection[str], neighbour: RootStack
    ) -> list[tuple[str, ResourceInstance]]:
        """The instances of these types in the project's other stacks, each with its stack's name."""
        return self._in_other_stacks(tables.instances.c.kind.in_(kinds), neighbour)

    def holders_elsewhere(self, physical_id: str, root: RootStack) -> list[tuple[str, ResourceInstance]]:
        """The instances with this id in the region's other projects, each with its stack's name."""
        holds_it = tables.instances.c.physical_id_digest == self.keyring.digest(physical_id)
        return self._in_other_stacks(holds_it, root, same_project=False)

    def _in_other_stacks(
        self, condition: ColumnElement[bool], neighbour: RootStack, *, same_project: bool = True
    ) -> list[tuple[str, ResourceInstance]]:
        roots, instances = tables.root_stacks, tables.instances
        in_project = roots.c.project_id == neighbour.project_id
        query = (
            select(instances, roots.c.name.label("root_name"))
            .join(roots, roots.c.id == instances.c.root_id)
            .where(condition, roots.c.id != neighbour.id)
            .where(roots.c.region == neighbour.region, in_project if same_project else ~in_project)
        )
        with self._database.transaction() as connection:
            found = [dict(row) for row in connection.execute(query).mappings()]
        return [(row.pop("root_name"), rows.instance(row, self.keyring)) for row in found]

    def managed_by_other_states(self, ids: Collection[str], root: RootStack) -> dict[str, str]:
        """Which of these objects other states on the same PostgreSQL server manage, and their databases.

        SQLite files are not searched: a file may be a new one by mistake, but a database is made on purpose.
        """
        if not (self._url and ids):
            return {}
        from setpoint.store.neighbours import managed_by_other_states

        return managed_by_other_states(self._url, self.keyring.state_id, root, ids)

    def inputs(self, root: RootStack) -> list[StackInput]:
        """The outputs of other stacks that this one uses."""
        with self._database.transaction() as connection:
            return [
                StackInput(**rows.opened(row, self.keyring))
                for row in _owned(connection, tables.stack_inputs, root)
            ]

    def consumers(self, root: RootStack) -> list[tuple[str, str, str]]:
        """The key and the name of each living stack that uses an output of this one, with that output."""
        roots, inputs = tables.root_stacks, tables.stack_inputs
        query = select(roots.c.key, roots.c.name, inputs.c.sealed).join(roots, roots.c.id == inputs.c.root_id)
        with self._database.transaction() as connection:
            found = connection.execute(query.where(inputs.c.source_key == root.key, tables.IS_LIVING)).all()
        return sorted((key, name, self.keyring.unseal(sealed)["output"]) for key, name, sealed in found)

    def was_retained(self, physical_id: str) -> bool:
        """Whether a stack of this state has left this object in the cloud."""
        retained = tables.retained
        query = select(retained.c.id).where(retained.c.physical_id_digest == self.keyring.digest(physical_id))
        with self._database.transaction() as connection:
            return connection.scalar(query.limit(1)) is not None

    def claim(
        self, root: RootStack, lock: Lock | None = None, earlier: StoredStack | None = None
    ) -> tuple[Claim, StoredStack]:
        """Raise the epoch, which shuts out every earlier owner. A new root is stored."""
        if not root.epoch:
            self.check_key()
        roots, row = tables.root_stacks, rows.root_row(root, self.keyring)
        with self._database.transaction(write=True) as connection:
            this = roots.c.id == root.id
            raised = connection.execute(update(roots).where(this).values(epoch=roots.c.epoch + 1)).rowcount
            epoch = connection.scalar(select(roots.c.epoch).where(this)) if raised else None
            if lock and not lock.is_ours():
                raise ClaimLost(f"The lease on stack {root.name} has lapsed.")
            if epoch is None:
                connection.execute(insert(roots).values(row | {"epoch": 1}))
            meter = self.usage.meter(connection, root)
        stored_stack = self.read_stack(root, earlier)
        stored_stack.root.epoch = epoch or 1
        return Claim(self._database, self.keyring, stored_stack.root, lock, meter), stored_stack


def _is_current(connection: Connection, earlier: StoredStack, root: RootStack) -> bool:
    """Whether the stack has been claimed just once since it was read, and nothing has been committed.

    The instances are counted too, since a move takes rows away in another stack's commit.
    """
    then = earlier.root
    if (then.id, then.epoch + 1, then.version) != (root.id, root.epoch, root.version):
        return False
    return connection.scalar(_COUNT_INSTANCES, {"root": root.id}) == len(earlier.instances)


def _owned(connection: Connection, table: Table, root: RootStack) -> Iterator[rows.Row]:
    return _as_dicts(connection.execute(_of_root(table), {"root": root.id}))


def _as_dicts(result: Result[Any]) -> Iterator[rows.Row]:
    """SQLAlchemy's own mappings would take most of the time of a large read."""
    names = [sys.intern(str(name)) for name in result.keys()]  # noqa: SIM118 (it is not a dict)
    for some in result.partitions(1000):
        for row in some:
            yield dict(zip(names, row, strict=True))


@cache
def _of_root(table: Table) -> Executable:
    return select(table).where(table.c.root_id == bindparam("root"))


@cache
def _roots(living: bool, *equal: str) -> Executable:
    table = tables.root_stacks
    query = select(table).where(*(table.c[name] == bindparam(name) for name in equal))
    return (query.where(tables.IS_LIVING) if living else query).order_by(table.c.created_at)
