"""The schema. A change here needs a migration in `migrations/versions`, and a new `SCHEMA_VERSION`."""

from sqlalchemy import JSON, Boolean, Column, Float, Integer, LargeBinary, MetaData, String, Table, Text
from sqlalchemy.schema import SchemaItem

SCHEMA_VERSION = "0001"

metadata = MetaData()


def _progress() -> list[SchemaItem]:
    return [
        Column("verb", String(16), nullable=False),
        Column("status", String(16), nullable=False),
        Column("reason", Text, nullable=False),
        Column("created_at", Float, nullable=False),
        Column("updated_at", Float),
    ]


def _owned_table(name: str, *columns: SchemaItem) -> Table:
    return Table(
        name,
        metadata,
        Column("id", String(64), primary_key=True),
        Column("root_id", String(36), nullable=False, index=True),
        *columns,
    )


root_stacks = Table(
    "root_stacks",
    metadata,
    Column("id", String(36), primary_key=True),
    Column("key", String(64), nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("auth_url", Text, nullable=False),
    Column("region", Text, nullable=False),
    Column("project_id", Text, nullable=False),
    Column("project_name", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("revision_id", String(64)),
    Column("good_revision_id", String(64)),
    Column("vouched_names", JSON, nullable=False),
    Column("epoch", Integer, nullable=False),
    Column("version", Integer, nullable=False),
    Column("committed_at", Float, nullable=False),
    Column("deleted_at", Float),
    *_progress(),
)

nested_stacks = _owned_table(
    "nested_stacks",
    Column("parent_id", String(36), nullable=False),
    Column("name", Text, nullable=False),
    *_progress(),
)

instances = _owned_table(
    "instances",
    Column("stack_id", String(36), nullable=False),
    Column("name", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("type_name", Text, nullable=False),
    Column("rank", Integer, nullable=False),
    Column("physical_id", Text, index=True),
    Column("revision_id", String(64)),
    Column("sealed", LargeBinary, nullable=False),
    *_progress(),
)

revisions = _owned_table("revisions", Column("sealed", LargeBinary, nullable=False))

operations = _owned_table(
    "operations",
    Column("verb", String(16), nullable=False),
    Column("revision_id", String(64)),
    Column("approval", JSON, nullable=False),
    Column("replace", JSON, nullable=False),
    Column("converge", Boolean, nullable=False),
    Column("rollback", Boolean, nullable=False),
    Column("timeout_minutes", Float, nullable=False),
    Column("created_at", Float, nullable=False),
)

doubts = Table(
    "doubts",
    metadata,
    Column("id", String(255), primary_key=True),
    Column("stack_key", String(64), nullable=False, index=True),
    Column("path", Text, nullable=False),
    Column("expires_at", Float, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

events = Table(
    "events",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("root_id", String(36), nullable=False, index=True),
    Column("time", Float, nullable=False),
    Column("stack_id", String(36), nullable=False),
    Column("path", Text, nullable=False),
    Column("type_name", Text, nullable=False),
    Column("physical_id", Text),
    Column("state", String(32), nullable=False),
    Column("reason", Text, nullable=False),
)

inbox = Table(
    "inbox",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("root_id", String(36), nullable=False, index=True),
    Column("epoch", Integer, nullable=False),
    Column("message", String(32), nullable=False),
)
