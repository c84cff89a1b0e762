"""Stacks, their instances, operations and events."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "0001"
down_revision = None


def _required(**kinds: Any) -> list[SchemaItem]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _progress() -> list[SchemaItem]:
    word = sa.String(16)
    return [
        *_required(verb=word, status=word, reason=sa.Text, created_at=sa.Float),
        sa.Column("updated_at", sa.Float),
    ]


def _create(name: str, key: SchemaItem, *columns: SchemaItem) -> None:
    op.create_table(name, key, sa.Column("root_id", sa.String(36), nullable=False, index=True), *columns)


def _id() -> SchemaItem:
    return sa.Column("id", sa.String(64), primary_key=True)


def _number() -> SchemaItem:
    return sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


def upgrade() -> None:
    uuid, text = sa.String(36), sa.Text
    op.create_table(
        "root_stacks",
        sa.Column("id", uuid, primary_key=True),
        sa.Column("key", sa.String(64), nullable=False, index=True),
        *_required(name=text, auth_url=text, region=text, project_name=text, description=text),
        sa.Column("project_id", text, nullable=False, index=True),
        *_required(owner=text, tags=sa.JSON, rollback=sa.Boolean),
        sa.Column("timeout_minutes", sa.Float),
        sa.Column("revision_id", sa.String(64)),
        sa.Column("good_revision_id", sa.String(64)),
        *_required(vouched_names=sa.JSON, epoch=sa.Integer, version=sa.Integer, committed_at=sa.Float),
        sa.Column("deleted_at", sa.Float),
        *_progress(),
    )
    living = sa.text("deleted_at IS NULL")
    op.create_index(
        "one_living_stack_a_name",
        "root_stacks",
        ["key"],
        unique=True,
        sqlite_where=living,
        postgresql_where=living,
    )
    _create("nested_stacks", _id(), *_required(parent_id=uuid, name=text), *_progress())
    _create(
        "instances",
        _id(),
        *_required(
            stack_id=uuid, name=text, kind=text, type_name=text, rank=sa.Integer, sealed=sa.LargeBinary
        ),
        sa.Column("physical_id", text, index=True),
        sa.Column("revision_id", sa.String(64)),
        *_progress(),
    )
    _create("revisions", _id(), *_required(sealed=sa.LargeBinary))
    _create(
        "operations",
        _id(),
        sa.Column("revision_id", sa.String(64)),
        *_required(verb=sa.String(16), approval=sa.JSON, replace=sa.JSON, converge=sa.Boolean),
        *_required(rollback=sa.Boolean, unattended=sa.Boolean, timeout_minutes=sa.Float, created_at=sa.Float),
    )
    op.create_table(
        "doubts",
        sa.Column("id", sa.String(255), primary_key=True),
        sa.Column("stack_key", sa.String(64), nullable=False, index=True),
        *_required(path=text, expires_at=sa.Float, sealed=sa.LargeBinary),
    )
    _create(
        "events",
        _number(),
        *_required(time=sa.Float, stack_id=uuid, path=text, type_name=text, state=sa.String(32), reason=text),
        sa.Column("physical_id", text),
    )
    _create("inbox", _number(), *_required(epoch=sa.Integer, message=sa.String(32)))
    _create(
        "orders",
        _number(),
        sa.Column("id", sa.String(64), nullable=False, index=True),
        sa.Column("stack_key", sa.String(64), nullable=False, index=True),
        sa.Column("shown", sa.String(32)),
        *_required(target=text, sealed=sa.LargeBinary),
    )
    _create("delegations", _id(), *_required(sealed=sa.LargeBinary))
    _create("checkpoints", _id(), *_required(created_at=sa.Float, sealed=sa.LargeBinary))
    op.create_table(
        "leases",
        sa.Column("key", sa.String(255), primary_key=True),
        sa.Column("holder", sa.String(32), nullable=False, index=True),
        *_required(expires_at=sa.Float),
    )
