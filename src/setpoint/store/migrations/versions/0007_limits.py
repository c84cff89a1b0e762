"""How many bytes each stack and project holds, and the columns and indexes by which listings are paged."""

from collections import Counter

import sqlalchemy as sa
from alembic import context, op

from setpoint.store.keys import Keyring, salted

revision = "0007"
down_revision = "0006"

_AT_ONCE = 100
_ROW_BYTES = 256
_TEXTS = {
    "instances": ["name", "kind", "type_name"],
    "nested_stacks": ["name"],
    "events": ["path", "type_name"],
    "software_configs": ["id", "region", "project_id"],
    "software_deployments": ["id", "region", "project_id", "server_id", "config_id"],
}


def upgrade() -> None:
    op.drop_index("ix_events_root_id", "events")
    op.create_index("ix_events_root_id", "events", ["root_id", "number"])
    _note_rounds(context.config.attributes["keyring"])
    _count_usage()


def _note_rounds(keyring: Keyring) -> None:
    op.add_column("instances", sa.Column("round_digest", sa.String(32)))
    op.add_column("instances", sa.Column("round_began_at", sa.Float))
    op.create_index("ix_instances_round_digest", "instances", ["round_digest"])
    connection, last = op.get_bind(), ""
    deployments = sa.text(
        "SELECT id, sealed FROM instances WHERE guest_digest IS NOT NULL AND id > :last ORDER BY id LIMIT :n"
    )
    note = sa.text("UPDATE instances SET round_digest = :digest, round_began_at = :began WHERE id = :id")
    while rows := connection.execute(deployments, {"last": last, "n": _AT_ONCE}).all():
        salt = keyring.unseal(bytes(connection.execute(sa.text("SELECT sealed FROM state")).scalar_one()))
        for id_, sealed in rows:
            if round_ := keyring.unseal(bytes(sealed))["data"].get("round"):
                digest = salted(salt, round_["id"])
                connection.execute(note, {"id": id_, "digest": digest, "began": round_["began_at"]})
        last = rows[-1].id


def _count_usage() -> None:
    usage = op.create_table(
        "usage",
        sa.Column("project_id", sa.Text, primary_key=True),
        sa.Column("root_id", sa.String(36), primary_key=True),
        sa.Column("deleted", sa.Boolean, nullable=False),
        sa.Column("bytes", sa.BigInteger, nullable=False),
        sa.Column("event_bytes", sa.BigInteger, nullable=False),
    )
    stacks = _sizes("root_id", "instances", "nested_stacks", "revisions", "snapshots", "signals")
    events, retained = _sizes("root_id", "events"), _sizes("root_id", "retained")
    projects = _sizes("project_id", "software_configs", "software_deployments")
    rows = []
    for id_, project_id, deleted_at in op.get_bind().execute(
        sa.text("SELECT id, project_id, deleted_at FROM root_stacks")
    ):
        rows.append((project_id, id_, deleted_at is not None, stacks[id_], events[id_]))
        projects[project_id] += retained[id_]
    rows += [(project_id, "", False, size, 0) for project_id, size in projects.items()]
    op.bulk_insert(usage, [dict(zip(usage.c.keys(), row, strict=True)) for row in rows])


def _sizes(owner: str, *tables: str) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for table in tables:
        size = " + ".join(f"length({column})" for column in ["sealed", *_TEXTS.get(table, [])])
        query = f"SELECT {owner}, sum({_ROW_BYTES} + {size}) FROM {table} GROUP BY {owner}"
        sizes.update({key: int(total) for key, total in op.get_bind().execute(sa.text(query))})
    return sizes
