"""What an operator does to the state as a whole: purging, and changing its key."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, LargeBinary, Table, Text, bindparam, cast, delete, func, select, update

from setpoint.store import tables, usage
from setpoint.store.database import Database
from setpoint.store.keys import Keyring

_AT_ONCE = 200
"""Rows in one transaction, so that running operations are not kept waiting."""
_EVENTS_AT_ONCE = 5000
_MOST_DELETED = 1000
_GRACE_SECONDS = 10
"""How long a deleted stack is safe from trimming, since its worker and a client may still be reading it."""


class Upkeep:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def purge_stacks(self, deleted_before: float) -> int:
        """Remove the stacks that were deleted before this time. Gives their number.

        What they retained is still in the cloud, so the record of that stays.
        """
        roots, count = tables.root_stacks, 0
        while True:
            with self._database.transaction(write=True) as connection:
                old = select(roots.c.id).where(roots.c.deleted_at < deleted_before).limit(_AT_ONCE)
                if not (ids := connection.scalars(old).all()):
                    return count
                count += _purge(connection, ids)

    def trim_deleted(self, project_id: str, most_bytes: int) -> None:
        """Purge a project's oldest deleted stacks, down to a thousand that take at most this much."""
        roots, counts = tables.root_stacks, tables.usage
        own = usage.size_in(roots) + func.length(cast(roots.c.tags, Text))
        size = own + func.coalesce(counts.c.bytes + counts.c.event_bytes, 0)
        newest_first = [roots.c.deleted_at.desc(), roots.c.id]
        ranked = (
            select(
                roots.c.id,
                roots.c.deleted_at,
                func.row_number().over(order_by=newest_first).label("place"),
                func.sum(size).over(order_by=newest_first).label("total"),
            )
            .outerjoin(counts, (counts.c.project_id == project_id) & (counts.c.root_id == roots.c.id))
            .where(roots.c.project_id == project_id, roots.c.deleted_at.is_not(None))
            .subquery()
        )
        excess = select(ranked.c.id).where(
            (ranked.c.place > _MOST_DELETED) | (ranked.c.total > most_bytes),
            ranked.c.deleted_at < time.time() - _GRACE_SECONDS,
            ranked.c.id.not_in(select(tables.operations.c.root_id).where(tables.IS_IN_QUEUE)),
        )
        with self._database.transaction() as connection:
            ids = connection.scalars(excess.limit(_AT_ONCE)).all()
        if ids:
            with self._database.transaction(write=True) as connection:
                _purge(connection, ids)

    def purge_events(self, before: float) -> int:
        events, count = tables.events, 0
        roots, is_old = tables.root_stacks, events.c.time < before
        having = roots.c.id.in_(select(events.c.root_id).where(is_old))
        with self._database.transaction() as connection:
            stacks = connection.execute(select(roots.c.project_id, roots.c.id).where(having)).all()
        for project_id, root_id in stacks:
            old = select(events.c.number).where(events.c.root_id == root_id, is_old)
            batch, removed = (
                events.c.number.in_(old.order_by(events.c.number).limit(_EVENTS_AT_ONCE)),
                _EVENTS_AT_ONCE,
            )
            while removed == _EVENTS_AT_ONCE:
                with self._database.transaction(write=True) as connection:
                    count += (removed := usage.remove_events(connection, project_id, root_id, batch))
        return count

    def reseal(self) -> int:
        """Encrypt everything again with the first key. Gives the number of rows."""
        return sum(self._reseal(table) for table in tables.metadata.tables.values() if "sealed" in table.c)

    def _reseal(self, table: Table) -> int:
        [key] = table.primary_key
        with self._database.transaction() as connection:
            ids = connection.scalars(select(key)).all()
        # A row that its owner has written meanwhile is under the first key already.
        unchanged = (key == bindparam("which")) & (table.c.sealed == bindparam("old", type_=LargeBinary))
        for start in range(0, len(ids), _AT_ONCE):
            with self._database.transaction(write=True) as connection:
                found = connection.execute(select(key, table.c.sealed).where(key.in_(ids[start:][:_AT_ONCE])))
                values = [
                    {"which": id_, "old": old, "sealed": self._keyring.reseal(old)} for id_, old in found
                ]
                if values:
                    connection.execute(update(table).where(unchanged), values)
        return len(ids)

    def count_by_status(self) -> dict[str, int]:
        """How many stacks that are not deleted have each status."""
        roots = tables.root_stacks
        query = select(roots.c.verb, roots.c.status, func.count()).where(roots.c.deleted_at.is_(None))
        with self._database.transaction() as connection:
            found = connection.execute(query.group_by(roots.c.verb, roots.c.status))
            return {f"{verb}_{status}": count for verb, status, count in found}


def erase(connection: Connection, root_id: str) -> None:
    """Remove what belongs to a stack that is being read from Heat again. Its own row stays."""
    _remove_owned(connection, [root_id], kept=[tables.retained])


def _remove_owned(connection: Connection, root_ids: Sequence[str], kept: Sequence[Table]) -> None:
    for table in tables.metadata.tables.values():
        if "root_id" in table.c and table not in kept:
            connection.execute(delete(table).where(table.c.root_id.in_(root_ids)))


def _purge(connection: Connection, root_ids: Sequence[str]) -> int:
    _remove_owned(connection, root_ids, kept=[tables.retained, tables.takeovers])
    roots, unconfirmed = tables.root_stacks, tables.unconfirmed_creates
    count = connection.execute(delete(roots).where(roots.c.id.in_(root_ids))).rowcount
    has_no_stack = unconfirmed.c.stack_key.not_in(select(roots.c.key))
    connection.execute(delete(unconfirmed).where(unconfirmed.c.expires_at < time.time(), has_no_stack))
    return count
