"""Transactions and migrations, for whichever database holds the state."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from pathlib import Path

from sqlalchemy import Connection, Engine, inspect, text
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlalchemy.exc import TimeoutError as NoFreeConnection

from setpoint.store.errors import Duplicate, StoreError
from setpoint.store.keys import Keyring
from setpoint.store.locks import Lock

MIGRATIONS = Path(__file__).with_name("migrations")
_ALEMBIC = threading.Lock()
"""Alembic keeps the running migration in module globals, so a process can run one at a time."""


class Database:
    """The database of a state. `sqlite.py` and `postgresql.py` implement what differs."""

    key_file: Path | None = None
    """The default key file, for a database whose location implies one."""

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine, self.name = engine, name
        self._shared: ContextVar[Connection | None] = ContextVar("shared", default=None)

    def lock(self, key: str) -> Lock:
        raise NotImplementedError

    def alone(self) -> AbstractContextManager[None]:
        """A lock that keeps other processes from changing the schema at the same time."""
        raise NotImplementedError

    def check_not_emptied(self) -> None:
        """Refuse a database with no tables if it is known to have had some."""

    def note_in_use(self) -> None:
        """Record that the database has its tables, for `check_not_emptied`."""

    def vacuum(self) -> bool:
        """Rewrite the database, so that deleted data cannot be recovered. Returns False if it is too busy."""
        raise NotImplementedError

    def _begin(self, *, write: bool) -> AbstractContextManager[Connection]:
        raise NotImplementedError

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        """A transaction. One that only reads sees a consistent snapshot.

        A read inside another transaction joins it. Threads that each held one connection and waited for a
        second could take the whole pool, and then none of them would get on.
        """
        if not write and (shared := self._shared.get()):
            yield shared
            return
        with self._explaining("write" if write else "read"), self._begin(write=write) as connection:
            token = self._shared.set(connection)
            try:
                yield connection
            finally:
                self._shared.reset(token)

    @contextmanager
    def one_moment(self) -> Iterator[None]:
        """Make all reads in the block share one transaction.

        It holds a connection, so the block must not wait.
        """
        with self.transaction():
            yield

    @contextmanager
    def _explaining(self, verb: str) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            # SQLAlchemy's own text would quote the statement's values, as would the driver's later lines.
            cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
            kind = Duplicate if isinstance(error, IntegrityError) else StoreError
            raise kind(f"Cannot {verb} the state in {self.name}: {cause}.") from None
        except NoFreeConnection:
            raise StoreError(f"Cannot {verb} the state in {self.name}: every connection is busy.") from None

    def schema_version(self) -> str | None:
        """The schema's Alembic revision, or None for an empty database."""
        with self.transaction() as connection:
            names = inspect(connection).get_table_names()
            if not names:
                return None
            if "alembic_version" not in names or "root_stacks" not in names:
                raise StoreError(f"{self.name} is a database, but not one of Setpoint's.")
            return str(connection.scalar(text("SELECT version_num FROM alembic_version")))

    def migrate(self, keyring: Keyring, to: str = "head") -> None:
        """Create or upgrade the schema, in one transaction."""
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with _ALEMBIC, self.transaction(write=True) as connection:
            is_new = not inspect(connection).get_table_names()
            settings.attributes.update(connection=connection, keyring=keyring, is_new=is_new)
            try:
                command.upgrade(settings, to)
            except util.CommandError:
                raise StoreError(f"{self.name} was written by a newer Setpoint. Upgrade to use it.") from None

    def close(self) -> None:
        self._engine.dispose()
