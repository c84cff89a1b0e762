"""The right to write one root stack."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby

from sqlalchemy import Table, bindparam, select, update

from setpoint.model.bundle import Bundle
from setpoint.model.records import Event, ResourceInstance, RootStack
from setpoint.store import history, rows, tables, upkeep
from setpoint.store.database import Database
from setpoint.store.errors import ClaimLost
from setpoint.store.keys import Keyring
from setpoint.store.locks import Lock
from setpoint.store.rows import Record, Row
from setpoint.store.usage import Meter, Writes

_UPDATE_IF_OURS = update(tables.root_stacks).where(
    tables.root_stacks.c.id == bindparam("claimed"), tables.root_stacks.c.epoch == bindparam("claimed_epoch")
)


@dataclass
class Batch:
    """Rows as they were at one moment, so that another thread can commit them."""

    root: Row
    reserved: int
    """The meter's `reserved` bytes when the batch was made. These rows account for all of them."""
    removed: dict[Table, list[str]] = field(default_factory=dict)
    written: dict[Table, list[Row]] = field(default_factory=dict)
    silenced: list[str] = field(default_factory=list)
    """The ids of the deleted instances whose signals are deleted too."""
    erases: bool = False
    """Whether these rows take the place of all that the stack has stored."""


class Claim:
    """Made by `Store.claim`, whose caller holds the stack's lock. Each write checks the epoch first."""

    def __init__(
        self, database: Database, keyring: Keyring, root: RootStack, lock: Lock | None, meter: Meter
    ) -> None:
        self.meter = meter
        self._database, self._keyring, self.root, self._lock = database, keyring, root, lock
        self._replacing: list[Row] | None = None
        """From `replace_stack` to the next batch, the revisions that wait for it."""

    def replace_stack(self, root: RootStack) -> None:
        """Make the next batch the whole stack, under this root. Until its commit, what is stored stays."""
        self.root, self._replacing = replace(root, epoch=self.root.epoch, version=self.root.version), []

    def check_lock(self) -> None:
        """Raise `ClaimLost` if the lease has lapsed, as it may while the process is paused."""
        if self._lock and not self._lock.is_ours():
            raise ClaimLost(f"The lease on stack {self.root.name} has lapsed.")

    def batch(self, put: Iterable[Record], dropped: Iterable[Record], events: Iterable[Event]) -> Batch:
        self.root.version += 1
        self.root.committed_at = time.time()
        keyring = self._keyring.as_it_is_now()
        batch = Batch(rows.root_row(self.root, keyring), self.meter.reserved)
        if self._replacing is not None:
            batch.erases, batch.written[tables.revisions], self._replacing = True, self._replacing, None
        for record in put:
            table = rows.TABLES[type(record)]
            batch.removed.setdefault(table, []).append(record.id)
            batch.written.setdefault(table, []).append(rows.to_row(record, self.root, keyring))
        for record in dropped:
            batch.removed.setdefault(rows.TABLES[type(record)], []).append(record.id)
            if isinstance(record, ResourceInstance) and (record.credentials or record.hooks):
                batch.silenced.append(record.id)
        for event in events:
            row = rows.event_row(event, self.root, keyring)
            batch.written.setdefault(tables.events, []).append(row)
        return batch

    def commit(self, batch: Batch) -> None:
        ours = {"claimed": self.root.id, "claimed_epoch": self.root.epoch}
        with self._database.transaction(write=True) as connection:
            if not connection.execute(_UPDATE_IF_OURS, batch.root | ours).rowcount:
                raise ClaimLost(f"Another process has taken over stack {self.root.name}.")
            if batch.erases:
                upkeep.erase(connection, self.root.id)
            writes = Writes(connection)
            for table, ids in batch.removed.items():
                writes.delete(table.c.id, ids)
            writes.delete(tables.signals.c.instance_id, batch.silenced)
            for table, values in batch.written.items():
                # A new operation is given a number, which must not be that of one yet to be written back.
                for _, alike in groupby(sorted(values, key=len, reverse=True), key=len):
                    writes.insert(table, list(alike))
            total = self.meter.usage.record(writes, self.root.project_id, self.root)
        self.meter.note_commit(total, batch.reserved)

    def add_revision(self, revision_id: str, bundle: Bundle) -> None:
        row = rows.revision_row(revision_id, bundle, self.root, self._keyring)
        if self._replacing is not None:
            self._replacing.append(row)
            return
        batch = self.batch((), (), ())
        batch.removed[tables.revisions], batch.written[tables.revisions] = [revision_id], [row]
        self.commit(batch)

    def prune(self, keep_revisions: Iterable[str | None]) -> None:
        """Retire the stack's unused revisions, and remove what has no room in its history.

        A deleted stack keeps no template, since one may hold secrets.
        """
        revisions, past = tables.revisions, tables.past_revisions
        now, root = time.time(), self.root
        unused = (revisions.c.root_id == root.id) & revisions.c.id.not_in(list(filter(None, keep_revisions)))
        with self._database.transaction() as connection:
            retired = [dict(row) for row in connection.execute(select(revisions).where(unused)).mappings()]
            removed = history.excess(connection, root.id, self.meter.usage.limits)
            removed[revisions] = {row["id"] for row in retired}
            if root.deleted_at:
                removed[past] = set(connection.scalars(select(past.c.id).where(past.c.root_id == root.id)))
        if any(removed.values()):
            batch = self.batch((), (), ())
            if retired and not root.deleted_at:
                removed[past] |= removed[revisions]
                batch.written[past] = [row | {"retired_at": now} for row in retired]
            batch.removed = {table: list(ids) for table, ids in removed.items() if ids}
            self.commit(batch)
