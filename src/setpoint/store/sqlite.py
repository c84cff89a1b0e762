"""The state as a file, for one machine."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DBAPIError

from setpoint.store.database import Database
from setpoint.store.errors import StoreError
from setpoint.store.files import touch_private
from setpoint.store.keys import Keyring
from setpoint.store.locks import FileLock

_OLDEST = (3, 26)
_MOST_PARAMETERS = 999
"""SQLite's default before 3.32. It is set on every version, so that a query works on all or on none."""


def locks_folder(state_file: Path) -> Path:
    return state_file.with_name(f"{state_file.name}.locks")


class SqliteDatabase(Database):
    def __init__(self, path: Path, busy_seconds: float) -> None:
        if sqlite3.sqlite_version_info < _OLDEST:
            raise StoreError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and a state file needs "
                f"{_OLDEST[0]}.{_OLDEST[1]} or later. Use a Python with a newer one, or PostgreSQL."
            )
        self._path, self._locks = path, locks_folder(path)
        self.key_file: Path = path.with_name(f"{path.name}.key")
        # Marker files: the first exists while the state file is being made, and the second afterwards.
        self._being_made, self._made = self._locks / "being-made", self._locks / "made"
        if not path.exists():
            touch_private(self._being_made)
            touch_private(path)  # SQLite gives its WAL files the mode of this one.
        elif not self._being_made.exists() and path.is_file() and not path.stat().st_size:
            self.check_not_emptied()  # Before SQLite would discard its WAL.
        url = URL.create("sqlite", database=str(path))
        # The connection that was used last has the pages and statements in its cache.
        engine = create_engine(url, connect_args={"timeout": busy_seconds}, pool_use_lifo=True)
        super().__init__(engine, str(path))
        event.listen(self._engine, "connect", _configure)
        # SQLite's own wait is a poll, in which one of many threads can starve.
        self._writer = threading.Lock()

    def lock(self, key: str) -> FileLock:
        return FileLock(self._locks / key)

    @contextmanager
    def alone(self) -> Iterator[None]:
        lock = self.lock("schema")
        lock.acquire(wait=True)
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _begin(self, *, write: bool) -> Iterator[Connection]:
        with self._writer if write else nullcontext(), self._engine.begin() as connection:
            # A writer takes its lock first, since SQLite does not wait to upgrade one.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection

    def check_not_emptied(self) -> None:
        locks = {lock.name for lock in self._locks.glob("*")}
        # A first run that is killed after making the key has taken the schema's lock, and no other.
        used = locks - {"schema"} or (self.key_file.exists() and not locks)
        if used and self._being_made.name not in locks:
            raise StoreError(
                f"The state file {self._path} is empty, but has been in use. Restore it from a backup, "
                "or remove it to start afresh."
            )

    def note_in_use(self) -> None:
        with suppress(OSError):  # A backup may be opened where nothing can be written.
            touch_private(self._made)
            self._being_made.unlink(missing_ok=True)

    def vacuum(self) -> bool:
        with suppress(DBAPIError), self._writer, self._engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            busy, *_ = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()
            return not busy
        return False

    def migrate(self, keyring: Keyring, to: str = "head") -> None:
        with self._explaining("write"), self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        super().migrate(keyring, to)


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `_begin` begins them, so that reads and DDL are included.
    connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, _MOST_PARAMETERS)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA fullfsync = ON")  # On macOS, a plain fsync leaves data in the drive's cache.
    connection.execute("PRAGMA secure_delete = FAST")
