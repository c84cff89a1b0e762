"""The root stacks of a state file, read without SQLAlchemy, which takes longer to load than `list` to run."""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Protocol, Self

from setpoint.model.records import RootStack, Status, Verb
from setpoint.store import SCHEMA_VERSION
from setpoint.store.locks import FileLock, Lock


class Roster(Protocol):
    """Enough of a `Store` to say how each stack stands."""

    def roots(self, *, key: str | None = None) -> list[RootStack]: ...

    def lock(self, key: str) -> Lock: ...


def locks_folder(state_file: Path) -> Path:
    return state_file.with_name(f"{state_file.name}.locks")


class FileRoster:
    def __init__(self, path: Path) -> None:
        self._path = path.resolve()

    @classmethod
    def of(cls, path: Path) -> Self | None:
        """None unless the file is sound and up to date. A `Store` deals with all else."""
        roster = cls(path)
        with suppress(sqlite3.Error):
            if roster._rows("SELECT 1 FROM alembic_version WHERE version_num = ?", SCHEMA_VERSION):
                roster.roots()
                return roster
        return None

    def roots(self, *, key: str | None = None) -> list[RootStack]:
        rows = self._rows("SELECT * FROM root_stacks WHERE key = coalesce(?, key) ORDER BY created_at", key)
        return [_root_stack(row) for row in rows]

    def lock(self, key: str) -> Lock:
        return FileLock(locks_folder(self._path) / key)

    def _rows(self, query: str, value: str | None) -> list[sqlite3.Row]:
        with closing(sqlite3.connect(f"{self._path.as_uri()}?mode=rw", uri=True)) as connection:
            connection.row_factory = sqlite3.Row
            return connection.execute(query, (value,)).fetchall()


def _root_stack(row: sqlite3.Row) -> RootStack:
    values = dict(row) | {name: json.loads(row[name]) for name in ("tags", "edits")}
    del values["sealed"]
    values |= {"verb": Verb(row["verb"]), "status": Status(row["status"]), "rollback": bool(row["rollback"])}
    return RootStack(**values)
