"""Signals, and the server to which a deployment goes."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "signals",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("id", sa.String(64), nullable=False, index=True),
        sa.Column("root_id", sa.String(36), nullable=False, index=True),
        sa.Column("instance_id", sa.String(64), nullable=False, index=True),
        sa.Column("topic", sa.String(128), nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.add_column("instances", sa.Column("guest", sa.Text))
    op.create_index("ix_instances_guest", "instances", ["guest"])
