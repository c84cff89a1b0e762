"""Locks that hold across machines. A lease lapses unless it is renewed, by the database's clock."""

import contextlib
import threading
import time
import uuid
from pathlib import Path

from platformdirs import user_cache_path
from sqlalchemy import ColumnElement, Float, cast, delete, extract, func, select, update
from sqlalchemy.dialects.postgresql import insert

from setpoint.store.database import Database
from setpoint.store.errors import StoreError
from setpoint.store.locks import FileLock
from setpoint.store.tables import leases

_NOW: ColumnElement[float] = cast(extract("epoch", func.clock_timestamp()), Float)


class Leases:
    """The leases of one process, which one thread renews together."""

    def __init__(self, database: Database, seconds: float) -> None:
        self.database, self.seconds = database, seconds
        self.valid_until: dict[str, float] = {}
        """When each holder's lease lapses, by this machine's clock."""
        self._closed = threading.Event()
        self._renewer: threading.Thread | None = None

    def keep(self, holder: str, asked_at: float) -> None:
        self.valid_until[holder] = asked_at + self.seconds
        if self._renewer is None:
            self._renewer = threading.Thread(target=self._keep_renewing, name="leases", daemon=True)
            self._renewer.start()

    def close(self) -> None:
        self._closed.set()

    def _keep_renewing(self) -> None:
        while not self._closed.wait(self.seconds / 5):
            if not (held := list(self.valid_until)):
                continue
            renewal = update(leases).where(leases.c.holder.in_(held)).values(expires_at=_NOW + self.seconds)
            asked_at = time.time()
            with contextlib.suppress(StoreError):
                with self.database.transaction(write=True) as connection:
                    renewed = connection.scalars(renewal.returning(leases.c.holder)).all()
                for holder in self.valid_until.keys() & renewed:
                    self.valid_until[holder] = asked_at + self.seconds


class Lease:
    """One lease. Its holder also locks a file, so that this machine knows at once when it has died."""

    def __init__(self, process: Leases, key: str) -> None:
        self._process, self._key, self._holder = process, key, uuid.uuid4().hex
        self._liveness = FileLock(_liveness_file(self._holder))

    def acquire(self) -> bool:
        process, asked_at = self._process, time.time()
        with process.database.transaction(write=True) as connection:
            former = connection.scalar(select(leases.c.holder).where(leases.c.key == self._key))
            free = (leases.c.expires_at < _NOW) | (leases.c.holder == (former if _has_died(former) else ""))
            ours = {"holder": self._holder, "expires_at": _NOW + process.seconds}
            taking = insert(leases).values(key=self._key, **ours)
            taking = taking.on_conflict_do_update(index_elements=["key"], set_=ours, where=free)
            if not connection.scalar(taking.returning(leases.c.holder)):
                return False
            with contextlib.suppress(OSError):  # With no such file, its death is known when the lease lapses.
                self._liveness.acquire()
                if former:
                    _liveness_file(former).unlink()
        process.keep(self._holder, asked_at)
        return True

    def release(self, *, for_good: bool = False) -> None:
        self._process.valid_until.pop(self._holder, None)
        # If this fails, the file that is left behind says that the lease is free.
        with contextlib.suppress(StoreError, OSError):
            with self._process.database.transaction(write=True) as connection:
                connection.execute(delete(leases).where(leases.c.holder == self._holder))
            _liveness_file(self._holder).unlink()
        self._liveness.release()

    def is_held(self) -> bool:
        current = select(leases.c.holder).where(leases.c.key == self._key, leases.c.expires_at >= _NOW)
        with self._process.database.transaction() as connection:
            holder = connection.scalar(current)
        return holder is not None and not _has_died(holder)

    def is_ours(self) -> bool:
        # Not the monotonic clock, which stands still while the machine sleeps.
        return time.time() < self._process.valid_until.get(self._holder, 0)


def _liveness_file(holder: str) -> Path:
    return user_cache_path("setpoint", appauthor=False) / "leases" / holder


def _has_died(holder: str | None) -> bool:
    try:
        return (
            holder is not None
            and _liveness_file(holder).exists()
            and not FileLock(_liveness_file(holder)).is_held()
        )
    except OSError:
        return False
