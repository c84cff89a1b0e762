"""Each stack's history with its earlier templates, and the outputs of other stacks that it uses."""

import uuid
from typing import Any

import sqlalchemy as sa
from alembic import context, op

from setpoint.store.keys import Keyring

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    _owned_table("past_revisions", sa.Column("retired_at", sa.Float, nullable=False))
    _owned_table("stack_inputs", sa.Column("source_key", sa.String(64), nullable=False, index=True))
    history = _owned_table("history", sa.Column("number", sa.Integer, nullable=False))
    _begin_histories(history, context.config.attributes["keyring"])


def _owned_table(name: str, column: sa.Column[Any]) -> sa.Table:
    return op.create_table(
        name,
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("root_id", sa.String(36), nullable=False, index=True),
        column,
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )


def _begin_histories(history: sa.Table, keyring: Keyring) -> None:
    """Make each stack's template its first revision, so that there is a way back to it."""
    living = sa.text(
        "SELECT id, revision_id, verb, status, coalesce(updated_at, created_at) FROM root_stacks "
        "WHERE deleted_at IS NULL AND revision_id IS NOT NULL"
    )
    rows = []
    for root_id, revision_id, verb, status, time in op.get_bind().execute(living):
        entry = {
            "revision_id": revision_id,
            "time": time,
            "action": verb.lower(),
            "status": f"{verb}_{status}",
        }
        rows.append({"id": uuid.uuid4().hex, "root_id": root_id, "number": 1, "sealed": keyring.seal(entry)})
    op.bulk_insert(history, rows)
