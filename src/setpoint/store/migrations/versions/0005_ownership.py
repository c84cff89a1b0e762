"""What has left a stack, which edits its template lacks, and which command approved an operation."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "retained",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("root_id", sa.String(36), nullable=False, index=True),
        sa.Column("physical_id", sa.Text, nullable=False, index=True),
    )
    op.add_column("root_stacks", sa.Column("edits", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("operations", sa.Column("command_id", sa.String(64)))
