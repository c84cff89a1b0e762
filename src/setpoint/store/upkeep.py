"""What an operator does to the state as a whole: purging, and changing its key."""

from sqlalchemy import LargeBinary, Table, bindparam, delete, func, select, update

from setpoint.store import tables
from setpoint.store.database import Database
from setpoint.store.keys import Keyring

_AT_ONCE = 200
"""Rows in one transaction, so that running operations are not kept waiting."""


class Upkeep:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def purge_stacks(self, deleted_before: float) -> int:
        """Remove the stacks that were deleted before this time. Gives their number.

        What they retained is still in the cloud, so the record of that stays.
        """
        roots, count = tables.root_stacks, 0
        owned = [table for table in tables.metadata.tables.values() if "root_id" in table.c]
        owned.remove(tables.retained)
        while True:
            with self._database.transaction(write=True) as connection:
                old = select(roots.c.id).where(roots.c.deleted_at < deleted_before).limit(_AT_ONCE)
                if not (ids := connection.scalars(old).all()):
                    return count
                for table in owned:
                    connection.execute(delete(table).where(table.c.root_id.in_(ids)))
                count += connection.execute(delete(roots).where(roots.c.id.in_(ids))).rowcount

    def purge_events(self, before: float) -> int:
        events, count = tables.events, 0
        old = select(events.c.number).where(events.c.time < before).order_by(events.c.number)
        while True:
            with self._database.transaction(write=True) as connection:
                batch = events.c.number.in_(old.limit(_AT_ONCE * 25))
                if not (removed := connection.execute(delete(events).where(batch)).rowcount):
                    return count
                count += removed

    def reseal(self) -> int:
        """Encrypt everything again with the first key, and drop old keys. Gives the number of rows."""
        count = sum(self._reseal(table) for table in tables.metadata.tables.values() if "sealed" in table.c)
        self._keyring.drop_old()
        return count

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

    def census(self) -> dict[str, int]:
        """How many stacks that are not deleted have each status."""
        roots = tables.root_stacks
        query = select(roots.c.verb, roots.c.status, func.count()).where(roots.c.deleted_at.is_(None))
        with self._database.transaction() as connection:
            found = connection.execute(query.group_by(roots.c.verb, roots.c.status))
            return {f"{verb}_{status}": count for verb, status, count in found}
