"""What a takeover from Heat keeps: a record of each stack, its project of users, and Heat's logins."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("root_stacks", sa.Column("stack_user_project_id", sa.String(64)))
    op.create_table(
        "takeovers",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("root_id", sa.String(36), nullable=False, index=True),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "site",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
