"""The state in PostgreSQL, for a team or for several workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, Connection, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError
from sqlalchemy.pool import ConnectionPoolEntry

from setpoint.model.problems import InvalidInput
from setpoint.store import tables
from setpoint.store.database import Database
from setpoint.store.leases import Lease, Leases

if TYPE_CHECKING:
    import psycopg

tables.one_living_stack_a_name.dialect_options["postgresql"]["where"] = tables.IS_LIVING

_SCHEMA_LOCK = int.from_bytes(b"setpoint", signed=True)
# Connections are opened as they are needed, and kept: under load, an overflow is opened for each transaction.
_POOL = {"pool_size": 15, "max_overflow": 0, "pool_use_lifo": True}
# By the system's defaults, a server that vanishes in a fail-over is waited for up to two hours.
_LIVENESS = {
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 4,
    "tcp_user_timeout": 30_000,
}


def parse_url(text: str) -> URL:
    """Parse the state's URL. No error quotes it, since it may hold a password."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise InvalidInput(
            "The state's URL is malformed. Write postgresql://USER@HOST:PORT/DATABASE."
        ) from None
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise InvalidInput(f"The state must be a SQLite file or postgresql://, not {url.drivername}://.")
    return url.set(drivername="postgresql+psycopg")


def connection_options(text: str, busy_seconds: float = 10) -> dict[str, Any]:
    """The URL as options for psycopg, which would parse some URLs differently. Its own options win."""
    url = parse_url(text)
    try:
        given = url.get_dialect()().create_connect_args(url)[1]
    except ArgumentError:
        raise InvalidInput("The hosts and ports in the state's URL do not match up.") from None
    return {"connect_timeout": max(2, round(busy_seconds)), **_LIVENESS, **given, "client_encoding": "utf8"}


def server_process(connection: "psycopg.Connection[Any]") -> int:
    """The id of the PostgreSQL process that runs this connection's transaction."""
    return int(connection.execute("SELECT pg_backend_pid()", prepare=False).fetchall()[0][0])


def is_pooled(connection: "psycopg.Connection[Any]") -> bool:
    """Whether a pooler such as PgBouncer is in between. It greets its clients with a made-up process id."""
    return server_process(connection) != connection.info.backend_pid


class PostgresqlDatabase(Database):
    def __init__(self, text: str, busy_seconds: float, lease_seconds: float) -> None:
        url = parse_url(text)
        try:
            engine = create_engine(
                url, pool_pre_ping=True, connect_args=connection_options(text, busy_seconds), **_POOL
            )
        except ImportError:
            raise InvalidInput("State in PostgreSQL needs Setpoint's extra `postgresql`.") from None
        name = url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        super().__init__(engine, name)
        self._reader = engine.execution_options(isolation_level="REPEATABLE READ")
        self._leases = Leases(self, lease_seconds)
        # An owner that is paused inside a transaction must not keep its successor waiting.
        self._timeout = f"idle_in_transaction_session_timeout = {round(lease_seconds * 1000)}"
        event.listen(engine, "connect", self._configure)

    def _configure(self, connection: "psycopg.Connection[Any]", entry: ConnectionPoolEntry) -> None:
        """A pooler may give each transaction another session, so behind one nothing is kept in a session."""
        entry.info["pooled"] = is_pooled(connection)
        if entry.info["pooled"]:
            connection.prepare_threshold = None
        else:
            connection.execute(f"SET {self._timeout}")
        connection.commit()

    def lock(self, key: str) -> Lease:
        return Lease(self._leases, key)

    @contextmanager
    def alone(self) -> Iterator[None]:
        # Not a `transaction`: reads would join it, and their locks would hold up the migration.
        with self._explaining("write"), self._begin(write=True) as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.execute(select(func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
            yield

    def vacuum(self) -> bool:
        engine = self._engine.execution_options(isolation_level="AUTOCOMMIT")
        with self._explaining("write"), engine.connect() as connection:
            connection.exec_driver_sql(f"VACUUM FULL {', '.join(tables.metadata.tables)}")
        return True

    @contextmanager
    def _begin(self, *, write: bool) -> Iterator[Connection]:
        with (self._engine if write else self._reader).begin() as connection:
            if connection.info["pooled"]:
                connection.exec_driver_sql(f"SET LOCAL {self._timeout}")
            yield connection

    def close(self) -> None:
        self._leases.close()
        super().close()
