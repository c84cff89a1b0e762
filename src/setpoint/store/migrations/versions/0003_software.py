"""Software configs and deployments that are made through the API."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for table, own in (("software_configs", ()), ("software_deployments", ("server_id", "config_id"))):
        op.create_table(
            table,
            sa.Column("id", sa.Text, primary_key=True),
            sa.Column("region", sa.Text, nullable=False),
            sa.Column("project_id", sa.Text, nullable=False, index=True),
            sa.Column("created_at", sa.Float, nullable=False),
            sa.Column("sealed", sa.LargeBinary, nullable=False),
            *(sa.Column(name, sa.Text, nullable=False, index=True) for name in own),
        )
