"""JSON objects in SQLite, with the secondary indexes that each kind declares."""

import contextlib
import json
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias

from setpoint.sandbox.core.holdings import Holding, holdings_of

Row: TypeAlias = dict[str, Any]
"""An object. Fields that start with `_` are the cloud's own, and never shown."""

LOCK_WAIT_SECONDS = 60
SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS objects (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, id TEXT, body TEXT, UNIQUE (kind, id));
CREATE TABLE IF NOT EXISTS keys (key TEXT, seq INTEGER, PRIMARY KEY (key, seq)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS keys_by_object ON keys (seq);
CREATE TABLE IF NOT EXISTS jobs (id INTEGER PRIMARY KEY AUTOINCREMENT, due REAL, body TEXT);
CREATE INDEX IF NOT EXISTS jobs_by_due ON jobs (due);
CREATE TEMP TABLE losses (body TEXT);
COMMIT;
"""


class Store:
    """One database, in memory or in a file that several processes may share. Nothing is cached."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._connection: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        self.records_losses = False

    def sql(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._connect().execute(statement, values)

    @contextlib.contextmanager
    def transaction(self, *, flush: bool = True) -> Iterator[None]:
        """All or nothing, and alone. Without `flush` it survives a kill, but perhaps not a power cut."""
        with self._lock:
            if self._path:
                self.sql(f"PRAGMA synchronous = {'FULL' if flush else 'NORMAL'}")
            self.sql("BEGIN IMMEDIATE")
            with self._connect():
                yield

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """A part of a transaction that is undone if it raises."""
        self.sql("SAVEPOINT attempt")
        try:
            yield
        except Exception:
            if self._connect().in_transaction:
                self.sql("ROLLBACK TO attempt")
                self.sql("RELEASE attempt")
            raise
        self.sql("RELEASE attempt")

    def newest(self) -> int:
        """Objects made from now on have a higher `_seq` than this."""
        return int(self.sql("SELECT coalesce(max(seq), 0) FROM objects").fetchone()[0])

    def rows(self) -> list[tuple[str, Row]]:
        """Every object with its kind, oldest first."""
        found = self.sql("SELECT kind, body FROM objects ORDER BY seq")
        return [(kind, json.loads(body)) for kind, body in found]

    def losses(self) -> list[Holding]:
        """What has ceased to exist through this connection, in order. It is not kept in the file."""
        found = (json.loads(body) for (body,) in self.sql("SELECT body FROM losses ORDER BY rowid"))
        return [Holding(category, kind, id, tuple(ends)) for category, kind, id, ends in found]

    def record_losses(self, seq: int, successor: Row | None) -> None:
        """Compare a stored row with what is about to take its place. A rollback undoes the record too."""
        if not self.records_losses:
            return
        for kind, body in self.sql("SELECT kind, body FROM objects WHERE seq = ?", seq).fetchall():
            remaining = holdings_of(kind, successor) if successor else set()
            for lost in sorted(holdings_of(kind, json.loads(body)) - remaining):
                self.sql("INSERT INTO losses VALUES (?)", json.dumps(lost))

    def clear(self) -> None:
        for table in ("objects", "keys", "jobs", "losses"):
            self.sql(f"DELETE FROM {table}")

    def release_file(self) -> None:
        """Close the file, if there is one. The next use opens it again."""
        with self._lock:
            if self._path and self._connection:
                self._connection.close()
                self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            if sqlite3.sqlite_version_info < (3, 26):
                found = sqlite3.sqlite_version
                raise sqlite3.NotSupportedError(f"it needs SQLite 3.26 or later, and this Python has {found}")
            if self._path:
                _create_private(self._path)
            connection = sqlite3.connect(
                self._path or ":memory:", LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            weakref.finalize(self, connection.close)
            _use_write_ahead_log(connection)
            connection.executescript(SCHEMA)
            self._connection = connection
        return self._connection


def _create_private(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Closing a descriptor of an existing database would drop the locks that this process holds on it.
    with contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    # SQLite does not wait for the lock that this switch needs, and two processes may start together.
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


class Table:
    """The objects of one kind. Each of `fields`, and each derived key, can be looked up by value."""

    def __init__(
        self, store: Store, kind: str, *fields: str, **derived: Callable[[Row], Iterable[object]]
    ) -> None:
        self.kind = kind
        self._store = store
        self._fields = ("project_id", *fields)
        self._derived = derived

    def indexes(self, name: str) -> bool:
        return name in self._fields or name in self._derived

    def get(self, id: object) -> Row | None:
        found = self._read("SELECT seq, body FROM objects WHERE kind = ? AND id = ?", self.kind, str(id))
        return found[0] if found else None

    def __getitem__(self, id: str) -> Row:
        row = self.get(id)
        if row is None:
            raise KeyError(f"no {self.kind} has the id {id}")
        return row

    def all(self) -> list[Row]:
        return self._read("SELECT seq, body FROM objects WHERE kind = ? ORDER BY +seq", self.kind)

    def find(self, index: str, value: object, limit: int = -1) -> list[Row]:
        """Oldest first."""
        query = "SELECT seq, body FROM keys JOIN objects USING (seq) WHERE key = ? ORDER BY seq LIMIT ?"
        return self._read(query, self._key(index, value), limit)

    def first(self, index: str, value: object) -> Row | None:
        return next(iter(self.find(index, value, limit=1)), None)

    def find_any(self, index: str, values: Iterable[object]) -> list[Row]:
        """Oldest first, by any of these values of an index or of `id`."""
        if index == "id":
            rows = [row for value in values if (row := self.get(value))]
        else:
            rows = [row for value in values for row in self.find(index, value)]
        return sorted({row["id"]: row for row in rows}.values(), key=lambda row: row["_seq"])

    def count(self, index: str, value: object) -> int:
        query = "SELECT count(*) FROM keys WHERE key = ?"
        return int(self._store.sql(query, self._key(index, value)).fetchone()[0])

    def total(self, index: str, owner: str) -> int:
        """The sum of the amounts in an index whose values are `OWNER/AMOUNT`, without reading an object."""
        prefix = self._key(index, f"{owner}/")
        query = "SELECT coalesce(sum(substr(key, ?)), 0) FROM keys WHERE key BETWEEN ? AND ?"
        return int(self._store.sql(query, len(prefix) + 1, prefix, f"{prefix}~").fetchone()[0])

    def add(self, row: Row) -> Row:
        query = "INSERT INTO objects (kind, id, body) VALUES (?, ?, ?)"
        row["_seq"] = self._store.sql(query, self.kind, row["id"], json.dumps(row)).lastrowid
        self._index(row)
        return row

    def save(self, row: Row, **changes: object) -> Row:
        row.update(changes)
        self._store.record_losses(row["_seq"], row)
        self._store.sql("UPDATE objects SET body = ? WHERE seq = ?", json.dumps(row), row["_seq"])
        self._store.sql("DELETE FROM keys WHERE seq = ?", row["_seq"])
        self._index(row)
        return row

    def remove(self, row: Row) -> None:
        self._store.record_losses(row["_seq"], None)
        self._store.sql("DELETE FROM objects WHERE seq = ?", row["_seq"])
        self._store.sql("DELETE FROM keys WHERE seq = ?", row["_seq"])

    def _index(self, row: Row) -> None:
        entries = [(name, value) for name, derive in self._derived.items() for value in derive(row)]
        for name in self._fields:
            held = row.get(name)
            entries += [(name, value) for value in (held if isinstance(held, list) else [held])]
        for key in {self._key(name, value) for name, value in entries if value is not None}:
            self._store.sql("INSERT INTO keys VALUES (?, ?)", key, row["_seq"])

    def _key(self, index: str, value: object) -> str:
        if not self.indexes(index):
            raise LookupError(f"{self.kind} has no index on {index}")
        # The lab's database compares text without regard to case.
        return f"{self.kind}.{index}={value}".lower()

    def _read(self, query: str, *values: object) -> list[Row]:
        return [json.loads(body) | {"_seq": seq} for seq, body in self._store.sql(query, *values)]


def public(row: Row) -> Row:
    return {name: value for name, value in row.items() if not name.startswith("_")}
