"""Heat's database, which is only ever read. Every call blocks."""

import base64
import json
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeAlias

import sqlalchemy as sa
from cryptography.fernet import Fernet, InvalidToken
from sqlalchemy.exc import SQLAlchemyError

from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.values import Json

Row: TypeAlias = Mapping[str, Any]

_SCHEMAS = {
    "alembic_version": ("version_num", {"c6214ca60943", "d2db381e3324", "88be64598c0f", "97b2a986f922"}),
    "migrate_version": ("version", {"86"}),
}
"""By the table that names the version: its column, and the versions from Train to Heat 27."""
_DRIVERS = {"mysql": "mysql+pymysql", "mariadb": "mariadb+pymysql", "postgresql": "postgresql+psycopg"}


class Engine(NamedTuple):
    host: str
    up_until: float


class Unreadable(SetpointError):
    """A record of Heat's cannot be decrypted or understood. The message never quotes it."""


class Reading:
    """The database at one moment."""

    def __init__(self, connection: sa.Connection, key: str, tables: frozenset[str]) -> None:
        self._connection, self._key, self.tables = connection, key, tables

    def rows(self, query: str, **values: object) -> list[Row]:
        return [dict(row) for row in self._connection.execute(sa.text(query), values).mappings()]

    def by_id(self, table: str, row_id: object) -> Row | None:
        return next(iter(self.rows(f"SELECT * FROM {table} WHERE id = :id", id=row_id)), None)

    def decrypt(self, method: str | None, text: str | None) -> str | None:
        if method is None or text is None:
            return None
        if method != "cryptography_decrypt_v1":
            raise Unreadable("A value is encrypted as Heat did before Liberty. Update the stack in Heat.")
        key = (self._key * 2 if len(self._key) < 32 else self._key)[:32]
        try:
            return Fernet(base64.b64encode(key.encode())).decrypt(text.encode()).decode()
        except (InvalidToken, ValueError):
            raise Unreadable("Heat's auth_encryption_key does not decrypt its records.") from None

    def decrypted_map(self, text: str | None, is_encrypted: object) -> dict[str, Json] | None:
        values = parsed(text)
        if not (values and is_encrypted):
            return values  # type: ignore[no-any-return]
        return {key: parsed(self.decrypt(*pair)) for key, pair in values.items()}


class HeatDatabase:
    def __init__(self, url: str, key: str) -> None:
        try:
            given = sa.make_url(url).difference_update_query(["plugin"])
            address = given.set(drivername=_DRIVERS.get(given.get_backend_name(), given.drivername))
            if given.get_backend_name() == "sqlite":  # Or a missing file would be created.
                address = address.set(database=f"file:{given.database}", query={"mode": "ro", "uri": "true"})
            snapshot = {} if given.get_backend_name() == "sqlite" else {"isolation_level": "REPEATABLE READ"}
            self._engine = sa.create_engine(address, pool_pre_ping=True, hide_parameters=True, **snapshot)
        except (SQLAlchemyError, ValueError, ImportError):
            raise InvalidInput(
                "Heat's `connection` is no URL of a MySQL, PostgreSQL or SQLite database."
            ) from None
        self._key, self._tables = key, frozenset[str]()
        self._name = given.set(query={}).render_as_string(hide_password=True)
        with self.reading() as heat:
            self._tables = frozenset(sa.inspect(self._engine).get_table_names())
            self._check_schema(heat)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Reading]:
        try:
            with self._engine.connect() as connection:
                yield Reading(connection, self._key, self._tables)
        except SQLAlchemyError as error:
            cause = str(getattr(error, "orig", None) or type(error).__name__).partition("\n")[0]
            raise DatabaseError(f"Cannot read Heat's database, {self._name}: {cause}") from None

    def _check_schema(self, heat: Reading) -> None:
        for table, (column, known) in _SCHEMAS.items():
            if table in self._tables:
                found = {str(row[column]) for row in heat.rows(f"SELECT {column} FROM {table}")}
                if found and found <= known:
                    return
                message = f"Heat's database has the unknown schema {', '.join(sorted(found)) or '(none)'}."
                raise InvalidInput(Problem(message, suggestion="Those of Train to Heat 27 are known."))
        raise InvalidInput(f"{self._name} is not a database of Heat's: it names no version of a schema.")

    def engines(self) -> set[Engine]:
        """The engines that count as up by Heat's own rule: they have missed fewer than two reports."""
        with self.reading() as heat:
            services = heat.rows("SELECT * FROM service WHERE deleted_at IS NULL")
        found = (
            Engine(row["host"], moment(row["updated_at"] or row["created_at"]) + 2 * row["report_interval"])
            for row in services
        )
        return {each for each in found if each.up_until >= time.time()}

    def root_stacks(self) -> list[Row]:
        """The living root stacks, less each `OS::Heat::Stack`, which here is a part of its parent."""
        with self.reading() as heat:
            parts = heat.rows(
                "SELECT part.id FROM resource JOIN stack part ON part.id = resource.nova_instance "
                "JOIN stack whole ON whole.id = resource.stack_id "
                "WHERE part.owner_id IS NULL AND part.tenant = whole.tenant AND whole.deleted_at IS NULL"
            )
            roots = heat.rows(
                "SELECT id, name, tenant, action, status FROM stack "
                "WHERE owner_id IS NULL AND deleted_at IS NULL ORDER BY tenant, created_at, id"
            )
        left_out = {row["id"] for row in parts}
        return [row for row in roots if row["id"] not in left_out]

    def orphans(self) -> list[Row]:
        """The living stacks beneath a deleted one, each with the names and ids of its `resources`."""
        living = "SELECT stack.id, stack.name, stack.tenant FROM stack {} AND stack.deleted_at IS NULL"
        found: dict[str, Row] = {}
        with self.reading() as heat:
            waiting = heat.rows(
                living.format(
                    "LEFT JOIN stack parent ON parent.id = stack.owner_id WHERE stack.owner_id IS NOT NULL "
                    "AND (parent.id IS NULL OR parent.deleted_at IS NOT NULL)"
                )
            )
            for row in (each for each in waiting if each["id"] not in found):
                resources = heat.rows(
                    "SELECT name, nova_instance FROM resource WHERE stack_id = :id AND nova_instance <> '' "
                    "AND NOT (action = 'DELETE' AND status = 'COMPLETE') ORDER BY id",
                    id=row["id"],
                )
                found[row["id"]] = {**row, "resources": resources}
                waiting += heat.rows(living.format("WHERE owner_id = :id"), id=row["id"])
                waiting += heat.rows(  # Each OS::Heat::Stack, which `root_stacks` leaves out.
                    living.format(
                        "JOIN resource ON stack.id = nova_instance "
                        "WHERE stack_id = :id AND owner_id IS NULL AND tenant = :project"
                    ),
                    id=row["id"],
                    project=row["tenant"],
                )
        return list(found.values())


class DatabaseError(SetpointError):
    """Heat's database is out of reach, which no stack is to blame for."""


def parsed(text: str | None) -> Json:
    try:
        return None if text is None else json.loads(text)
    except (ValueError, RecursionError):
        raise Unreadable("One of its records in Heat's database is not JSON.") from None


def moment(value: datetime | str) -> float:
    """One of Heat's times, which are in UTC."""
    return (
        (datetime.fromisoformat(value) if isinstance(value, str) else value).replace(tzinfo=UTC).timestamp()
    )
