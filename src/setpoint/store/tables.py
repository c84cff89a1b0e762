"""The schema. A change here needs a migration in `migrations/versions`, and a new `SCHEMA_VERSION`."""

import re
from collections.abc import Iterable
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Dialect,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    TypeDecorator,
    bindparam,
    false,
    text,
)
from sqlalchemy.schema import SchemaItem

metadata = MetaData()

Serial = BigInteger().with_variant(Integer, "sqlite")
_PLAIN = re.compile(r"[\w ./:-]*")


def spelled_out(text: str) -> str:
    """Escape NULs, which PostgreSQL refuses, and unpaired surrogates."""
    if text.isascii() and "\0" not in text:
        return text
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


class Words(TypeDecorator[str]):
    """A column type for text from users or clouds, which `spelled_out` makes safe to store."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and spelled_out(value)


def is_among(column: ColumnElement[Any], values: Iterable[str]) -> ColumnElement[bool]:
    """`IN`, for thousands of ids or names. SQLite allows 999 parameters, so plain texts become literals."""
    texts = {spelled_out(each) for each in values}
    plain = {each for each in texts if _PLAIN.fullmatch(each)}
    found = column.in_(bindparam(None, sorted(plain), Text, expanding=True, literal_execute=True))
    if texts == plain:
        return found
    others = column.in_(sorted(texts - plain))
    return found | others if plain else others


def _progress() -> list[SchemaItem]:
    return [
        Column("verb", String(16), nullable=False),
        Column("status", String(16), nullable=False),
        Column("created_at", Float, nullable=False),
        Column("updated_at", Float),
        Column("sealed", LargeBinary, nullable=False),
    ]


def _owned_table(name: str, *columns: SchemaItem) -> Table:
    return Table(
        name,
        metadata,
        Column("id", String(64), primary_key=True),
        Column("root_id", String(36), nullable=False, index=True),
        *columns,
    )


# Its one row gives the state an id, by which it finds its keys, and holds the salt of its digests.
state = Table(
    "state",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("needs_vacuum", Boolean, nullable=False),
    Column("notifies", Boolean, nullable=False, server_default=false()),
    Column("sealed", LargeBinary, nullable=False),
)

root_stacks = Table(
    "root_stacks",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("key", String(64), nullable=False, index=True),
    Column("name", Words, nullable=False),
    Column("auth_url", Words, nullable=False),
    Column("region", Words, nullable=False),
    Column("project_id", Words, nullable=False, index=True),
    Column("project_name", Words, nullable=False),
    Column("description", Words, nullable=False),
    Column("revision_id", String(64)),
    Column("good_revision_id", String(64)),
    Column("reason", Words, nullable=False),
    Column("reason_code", String(32)),
    Column("epoch", Integer, nullable=False),
    Column("version", Integer, nullable=False),
    Column("committed_at", Float, nullable=False),
    Column("deleted_at", Float),
    Column("edits", JSON, nullable=False, server_default="[]"),
    Column("owner", Words, nullable=False),
    Column("tags", JSON, nullable=False),
    Column("timeout_minutes", Float),
    Column("rollback", Boolean, nullable=False),
    Column("stack_user_project_id", String(64)),
    *_progress(),
)
IS_LIVING = text("deleted_at IS NULL")
# `postgresql.py` gives it the same condition there. Naming that dialect here would import it for everyone.
one_living_stack_a_name = Index(
    "one_living_stack_a_name", root_stacks.c.key, unique=True, sqlite_where=IS_LIVING
)

nested_stacks = _owned_table(
    "nested_stacks",
    Column("parent_id", String(36), nullable=False),
    Column("name", Words, nullable=False),
    *_progress(),
)

instances = _owned_table(
    "instances",
    Column("stack_id", String(36), nullable=False),
    Column("name", Words, nullable=False),
    Column("kind", Words, nullable=False),
    Column("type_name", Words, nullable=False),
    Column("rank", Integer, nullable=False),
    Column("physical_id_digest", String(32), index=True),
    Column("guest_digest", String(32), index=True),
    # For a deployment: the id and the age of the config that its server was last given.
    Column("round_digest", String(32), index=True),
    Column("round_began_at", Float),
    Column("revision_id", String(64)),
    *_progress(),
)

retained = _owned_table(
    "retained",
    Column("physical_id_digest", String(32), nullable=False, index=True),
    Column("sealed", LargeBinary, nullable=False),
)

revisions = _owned_table("revisions", Column("sealed", LargeBinary, nullable=False))

# The templates that only the history refers to. They are pruned, and count towards no limit.
past_revisions = _owned_table(
    "past_revisions",
    Column("retired_at", Float, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

history = _owned_table(
    "history", Column("number", Integer, nullable=False), Column("sealed", LargeBinary, nullable=False)
)

stack_inputs = _owned_table(
    "stack_inputs",
    Column("source_key", String(64), nullable=False, index=True),
    Column("sealed", LargeBinary, nullable=False),
)

operations = Table(
    "operations",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("id", String(64), nullable=False, index=True),
    Column("root_id", String(36), nullable=False, index=True),
    Column("stack_key", String(64), nullable=False, index=True),
    Column("project_id", Words, nullable=False),
    Column("target", Words, nullable=False),
    Column("phase", String(16), nullable=False, index=True),
    Column("pending_status", String(32), index=True),
    Column("by_command", Boolean, nullable=False),
    Column("interrupts", Boolean, nullable=False),
    Column("current", Boolean, nullable=False),
    Column("wake_at", Float),
    Column("signal_count", Integer),
    Column("sealed", LargeBinary, nullable=False),
)
IS_IN_QUEUE = operations.c.phase.in_(["queued", "running", "waiting"])

unconfirmed_creates = Table(
    "unconfirmed_creates",
    metadata,
    Column("id", String(255), primary_key=True),
    Column("stack_key", String(64), nullable=False, index=True),
    Column("path", Words, nullable=False),
    Column("expires_at", Float, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("root_id", String(36), nullable=False),
    Column("time", Float, nullable=False),
    Column("stack_id", String(36), nullable=False),
    Column("path", Words, nullable=False),
    Column("type_name", Words, nullable=False),
    Column("state", String(32), nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Index("ix_events_root_id", "root_id", "number"),
)

# What each root stack holds. The row with an empty `root_id` has what a project holds outside its stacks.
usage = Table(
    "usage",
    metadata,
    Column("project_id", Words, primary_key=True),
    Column("root_id", String(36), primary_key=True),
    Column("deleted", Boolean, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("event_bytes", BigInteger, nullable=False),
)

signals = Table(
    "signals",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("id", String(64), nullable=False, index=True),
    Column("root_id", String(36), nullable=False, index=True),
    Column("instance_id", String(64), nullable=False, index=True),
    Column("topic", String(128), nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

trusts = _owned_table("trusts", Column("sealed", LargeBinary, nullable=False))

snapshots = _owned_table(
    "snapshots", Column("created_at", Float, nullable=False), Column("sealed", LargeBinary, nullable=False)
)

takeovers = _owned_table("takeovers", Column("sealed", LargeBinary, nullable=False))

site = Table(
    "site", metadata, Column("id", Words, primary_key=True), Column("sealed", LargeBinary, nullable=False)
)

leases = Table(
    "leases",
    metadata,
    Column("key", String(255), primary_key=True),
    Column("holder", String(32), nullable=False, index=True),
    Column("expires_at", Float, nullable=False),
)

# It has no `root_id`, so that purging a stack leaves what is yet to be told of it.
outbox = Table(
    "outbox",
    metadata,
    Column("number", Serial, primary_key=True),
    Column("id", String(36), nullable=False, index=True),
    Column("sealed", LargeBinary, nullable=False),
)

hosts = Table(
    "hosts",
    metadata,
    Column("key", String(64), primary_key=True),
    Column("name", Words, nullable=False),
    Column("status", JSON, nullable=False),
)


def _software_table(name: str, *indexed: str) -> Table:
    return Table(
        name,
        metadata,
        Column("id", Words, primary_key=True),
        Column("region", Words, nullable=False),
        Column("project_id", Words, nullable=False, index=True),
        Column("created_at", Float, nullable=False),
        Column("sealed", LargeBinary, nullable=False),
        *(Column(column, Words, nullable=False, index=True) for column in indexed),
    )


software_configs = _software_table("software_configs")
software_deployments = _software_table("software_deployments", "server_id", "config_id")
