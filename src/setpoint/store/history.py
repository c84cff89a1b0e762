"""Each stack's history, and the earlier templates that it refers to."""

from sqlalchemy import Connection, Table, func, select

from setpoint.model.bundle import Bundle
from setpoint.model.history import HistoryEntry
from setpoint.model.usage import StateLimits
from setpoint.store import rows, tables
from setpoint.store.database import Database
from setpoint.store.keys import Keyring
from setpoint.store.usage import size_in

_ENTRIES, _PAST = tables.history, tables.past_revisions
_MOST = 1000


class History:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def entries(self, root_id: str) -> list[HistoryEntry]:
        """Newest first."""
        query = select(_ENTRIES).where(_ENTRIES.c.root_id == root_id).order_by(_ENTRIES.c.number.desc())
        with self._database.transaction() as connection:
            found = connection.execute(query).mappings().all()
        return [rows.history_entry(row, self._keyring) for row in found]

    def next_number(self, root_id: str) -> int:
        """Only for the holder of the stack's claim."""
        with self._database.transaction() as connection:
            last = connection.scalar(select(func.max(_ENTRIES.c.number)).where(_ENTRIES.c.root_id == root_id))
        return int(last or 0) + 1

    def template(self, revision_id: str) -> Bundle | None:
        """A present or an earlier template. None if it has been pruned."""
        with self._database.transaction() as connection:
            for table in (tables.revisions, _PAST):
                if sealed := connection.scalar(select(table.c.sealed).where(table.c.id == revision_id)):
                    return Bundle(**self._keyring.unseal(sealed))
        return None


def excess(connection: Connection, root_id: str, limits: StateLimits) -> dict[Table, set[str]]:
    """The oldest entries and earlier templates of a stack, for which there is no room."""
    room = (
        limits.project_bytes // limits.stacks_per_project if limits.project_bytes else limits.stack_bytes
    ) // 8
    found: dict[Table, set[str]] = {}
    for table, order in ((_ENTRIES, _ENTRIES.c.number), (_PAST, _PAST.c.retired_at)):
        newest_first = (
            select(table.c.id, size_in(table)).where(table.c.root_id == root_id).order_by(order.desc())
        )
        found[table], total = set(), 0
        for place, (id_, size) in enumerate(connection.execute(newest_first)):
            total += size
            if place and (place >= _MOST or total > room):  # The newest always stays.
                found[table].add(id_)
    return found
