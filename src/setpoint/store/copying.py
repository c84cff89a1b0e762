"""Copies a whole state into an empty one, which may be in another kind of database."""

from sqlalchemy import Connection, Table, delete, func, insert, select

from setpoint.model.problems import InvalidInput, Problem
from setpoint.store import rows, tables
from setpoint.store.database import Database
from setpoint.store.keys import Keyring

_COPIED = [each for each in tables.metadata.tables.values() if each not in (tables.state, tables.leases)]
_AT_ONCE = 100


class Copier:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def has_records(self) -> bool:
        with self._database.transaction() as connection:
            return _has_records(connection)

    def copy_to(self, target: "Copier") -> None:
        """Copy this state as it is at one moment, under the target's key. All of it arrives, or nothing."""
        target._keyring.digest("")  # Reads its salt, which cannot be done inside the write.
        with self._database.transaction() as reading, target._database.transaction(write=True) as writing:
            if _has_records(writing):
                message = f"The state in {target._database.name} is not empty, so nothing was imported."
                raise InvalidInput(Problem(message, suggestion="Name a new file or database with --state."))
            writing.execute(delete(tables.site))  # A service that has only started has written there.
            for table in _COPIED:
                found = reading.execute(select(table), execution_options={"yield_per": _AT_ONCE}).mappings()
                for some in found.partitions():
                    writing.execute(
                        insert(table), [rows.resealed(row, self._keyring, target._keyring) for row in some]
                    )
                _continue_numbering(writing, table)


def _has_records(connection: Connection) -> bool:
    checked = (table for table in _COPIED if table is not tables.site)
    return any(connection.execute(select(table).limit(1)).first() for table in checked)


def _continue_numbering(connection: Connection, table: Table) -> None:
    """PostgreSQL's sequences do not notice the numbers that were inserted."""
    if connection.dialect.name == "postgresql" and (column := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, column.name)
        connection.execute(select(func.setval(sequence, func.coalesce(func.max(column), 0) + 1, False)))
