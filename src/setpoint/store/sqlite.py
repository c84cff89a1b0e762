"""The state as a file, for one machine."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event

from setpoint.store.database import Database
from setpoint.store.files import touch_private
from setpoint.store.locks import FileLock
from setpoint.store.roster import locks_folder


class SqliteDatabase(Database):
    def __init__(self, path: Path, busy_seconds: float) -> None:
        touch_private(path)  # SQLite gives its WAL files the mode of this one.
        url = URL.create("sqlite", database=str(path))
        super().__init__(create_engine(url, connect_args={"timeout": busy_seconds}), str(path))
        event.listen(self._engine, "connect", _configure)
        self._locks = locks_folder(path)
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

    def create_schema(self) -> None:
        with self._explaining("write"), self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        super().create_schema()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `_begin` begins them, so that reads and DDL are included.
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = FAST")
