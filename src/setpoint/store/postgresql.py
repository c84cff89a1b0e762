"""The state in PostgreSQL, for a team or for several workers."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, func, make_url, select
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.exc import ArgumentError

from setpoint.model.problems import InvalidInput
from setpoint.store import tables
from setpoint.store.database import Database
from setpoint.store.leases import Lease, Leases

tables.one_living_stack_a_name.dialect_options["postgresql"]["where"] = tables.IS_LIVING

_SCHEMA_LOCK = int.from_bytes(b"setpoint", signed=True)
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


class PostgresqlDatabase(Database):
    def __init__(self, text: str, busy_seconds: float, lease_seconds: float) -> None:
        url = parse_url(text)
        try:
            engine = create_engine(
                url, pool_pre_ping=True, connect_args=connection_options(text, busy_seconds)
            )
        except ImportError:
            raise InvalidInput("State in PostgreSQL needs Setpoint's extra `postgresql`.") from None
        name = url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)
        super().__init__(engine, name)
        self._reader = engine.execution_options(isolation_level="REPEATABLE READ")
        self._leases = Leases(self, lease_seconds)

        @event.listens_for(engine, "connect")
        def configure(connection: DBAPIConnection, _record: object) -> None:
            # An owner that is paused inside a transaction must not keep its successor waiting.
            connection.cursor().execute(
                f"SET idle_in_transaction_session_timeout = {round(lease_seconds * 1000)}"
            )
            connection.commit()

    def lock(self, key: str) -> Lease:
        return Lease(self._leases, key)

    @contextmanager
    def alone(self) -> Iterator[None]:
        with self.transaction(write=True) as connection:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.execute(select(func.pg_advisory_xact_lock(_SCHEMA_LOCK)))
            yield

    def vacuum(self) -> bool:
        engine = self._engine.execution_options(isolation_level="AUTOCOMMIT")
        with self._explaining("write"), engine.connect() as connection:
            connection.exec_driver_sql(f"VACUUM FULL {', '.join(tables.metadata.tables)}")
        return True

    def _begin(self, *, write: bool) -> AbstractContextManager[Connection]:
        return (self._engine if write else self._reader).begin()

    def close(self) -> None:
        self._leases.close()
        super().close()
