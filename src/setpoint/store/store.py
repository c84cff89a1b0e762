"""The state of all stacks: what anyone may read, and the way to a claim."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from sqlalchemy import Connection, RowMapping, Table, delete, insert, select, update

from setpoint.model.bundle import Bundle
from setpoint.model.records import Doubt, Event, Instance, NestedStack, Operation, RootStack
from setpoint.store import rows, tables
from setpoint.store.claim import Claim
from setpoint.store.database import Database
from setpoint.store.errors import StoreError
from setpoint.store.keys import Keyring
from setpoint.store.locks import FileLock


@dataclass
class Snapshot:
    """One root stack at one moment."""

    root: RootStack
    nested: list[NestedStack]
    instances: list[Instance]
    doubts: list[Doubt]
    operation: Operation | None


class Store:
    def __init__(self, path: Path, key_file: Path | None = None, busy_seconds: float = 10) -> None:
        """Open the file, creating or migrating it. The key defaults to the file's name plus `.key`."""
        path = path.resolve()  # All spellings of one file must share their locks.
        self.keyring = Keyring(key_file or path.with_name(f"{path.name}.key"))
        self._locks = path.with_name(f"{path.name}.locks")
        try:
            self._database = Database(path, busy_seconds)
            if self._database.schema_version() != tables.SCHEMA_VERSION:
                self._prepare()
        except OSError as error:
            raise StoreError(f"Cannot use {error.filename} for the state: {error.strerror}.") from None

    def _prepare(self) -> None:
        lock = self.lock("schema")
        lock.acquire(wait=True)
        try:
            if self._database.schema_version() is None:
                self.keyring.create_if_absent()
                self._database.create_schema()
            else:
                self._database.migrate()
        finally:
            lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._database.close()

    def lock(self, key: str) -> FileLock:
        return FileLock(self._locks / key)

    def roots(self, *, key: str | None = None, name: str | None = None) -> list[RootStack]:
        """Root stacks, oldest first, deleted ones included."""
        table = tables.root_stacks
        query = select(table).order_by(table.c.created_at)
        for column, wanted in ((table.c["key"], key), (table.c["name"], name)):
            query = query if wanted is None else query.where(column == wanted)
        with self._database.transaction() as connection:
            return [rows.root_stack(row) for row in connection.execute(query).mappings()]

    def snapshot(self, root: RootStack) -> Snapshot:
        """As it is stored now. For a root that is not stored, only the doubts that its name inherits."""
        roots, doubts = tables.root_stacks, tables.doubts
        with self._database.transaction() as connection:
            stored = connection.execute(select(roots).where(roots.c.id == root.id)).mappings().first()
            open_doubts = select(doubts).where(
                doubts.c.stack_key == root.key, doubts.c.expires_at > time.time()
            )
            operations = [rows.operation(row) for row in _owned(connection, tables.operations, root)]
            return Snapshot(
                root=rows.root_stack(stored) if stored else root,
                nested=[rows.nested_stack(row) for row in _owned(connection, tables.nested_stacks, root)],
                instances=[
                    rows.instance(row, self.keyring) for row in _owned(connection, tables.instances, root)
                ],
                doubts=[rows.doubt(row, self.keyring) for row in connection.execute(open_doubts).mappings()],
                operation=max(operations, key=lambda operation: operation.created_at, default=None),
            )

    def revision(self, revision_id: str) -> Bundle:
        with self._database.transaction() as connection:
            sealed = connection.scalar(
                select(tables.revisions.c.sealed).where(tables.revisions.c.id == revision_id)
            )
        if sealed is None:
            raise StoreError("The stack changed while it was being read. Try again.")
        return Bundle(**self.keyring.unseal(sealed))

    def events(self, root: RootStack) -> list[Event]:
        query = (
            select(tables.events).where(tables.events.c.root_id == root.id).order_by(tables.events.c.number)
        )
        with self._database.transaction() as connection:
            return [rows.event(row) for row in connection.execute(query).mappings()]

    def holders(self, physical_id: str, neighbour: RootStack) -> list[tuple[str, Instance]]:
        """The instances with this id in the other stacks of the same project, each with its stack's name."""
        roots, instances = tables.root_stacks, tables.instances
        query = (
            select(instances, roots.c.name.label("root_name"))
            .join(roots, roots.c.id == instances.c.root_id)
            .where(instances.c.physical_id == physical_id, roots.c.id != neighbour.id)
            .where(roots.c.auth_url == neighbour.auth_url, roots.c.region == neighbour.region)
            .where(roots.c.project_id == neighbour.project_id)
        )
        with self._database.transaction() as connection:
            found = [dict(row) for row in connection.execute(query).mappings()]
        return [(row.pop("root_name"), rows.instance(row, self.keyring)) for row in found]

    def post(self, root: RootStack, message: str) -> None:
        """Leave a message for the owner of this epoch. It never waits for the claim."""
        with self._database.transaction(write=True) as connection:
            connection.execute(
                insert(tables.inbox).values(root_id=root.id, epoch=root.epoch, message=message)
            )

    def claim(self, root: RootStack) -> tuple[Claim, Snapshot]:
        """Raise the epoch, which shuts out every earlier owner. A new root is stored."""
        roots = tables.root_stacks
        with self._database.transaction(write=True) as connection:
            raised = update(roots).where(roots.c.id == root.id).values(epoch=roots.c.epoch + 1)
            epoch = connection.scalar(raised.returning(roots.c.epoch))
            if epoch is None:
                connection.execute(insert(roots).values(rows.flat(root) | {"epoch": 1}))
            connection.execute(delete(tables.inbox).where(tables.inbox.c.root_id == root.id))
        snapshot = self.snapshot(root)
        snapshot.root.epoch = epoch or 1
        return Claim(self._database, self.keyring, snapshot.root), snapshot


def _owned(connection: Connection, table: Table, root: RootStack) -> list[RowMapping]:
    return list(connection.execute(select(table).where(table.c.root_id == root.id)).mappings())
