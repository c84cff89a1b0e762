"""Opening the SQLite file, and bringing its schema up to date."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError

from setpoint.store.errors import StoreError
from setpoint.store.files import touch_private
from setpoint.store.tables import SCHEMA_VERSION, metadata

MIGRATIONS = Path(__file__).with_name("migrations")


class Database:
    def __init__(self, path: Path, busy_seconds: float) -> None:
        self.path = path
        touch_private(path)  # SQLite gives its WAL files the mode of this one.
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)), connect_args={"timeout": busy_seconds}
        )
        event.listen(self._engine, "connect", _configure)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        """One consistent view. A writer takes its lock first, since SQLite does not wait to upgrade one."""
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
                yield connection
        except DBAPIError as error:
            # SQLAlchemy's own text would quote the statement's values.
            verb = "write" if write else "read"
            raise StoreError(f"Cannot {verb} the state in {self.path}: {error.orig}.") from None

    def schema_version(self) -> str | None:
        """None for an empty file."""
        with self.transaction() as connection:
            names = inspect(connection).get_table_names()
            if not names:
                return None
            if "alembic_version" not in names or "root_stacks" not in names:
                raise StoreError(f"{self.path} is a database, but not one of Setpoint's.")
            return str(connection.scalar(text("SELECT version_num FROM alembic_version")))

    def create_schema(self) -> None:
        """The same as running every migration, without the time that Alembic takes to load."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with self.transaction(write=True) as connection:
            metadata.create_all(connection)
            connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)"))
            connection.execute(text("INSERT INTO alembic_version VALUES (:v)"), {"v": SCHEMA_VERSION})

    def migrate(self) -> None:
        from alembic import command, config, util

        settings = config.Config()
        settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        with self.transaction(write=True) as connection:
            settings.attributes["connection"] = connection
            try:
                command.upgrade(settings, "head")
            except util.CommandError:
                raise StoreError(f"{self.path} was written by a newer Setpoint. Upgrade to use it.") from None

    def close(self) -> None:
        self._engine.dispose()


def _configure(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `transaction` begins them, so that reads and DDL are included.
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = FAST")
