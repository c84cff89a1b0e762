"""What has left a stack, which edits its template lacks, and which command approved an operation.

It also gives the state an id, and encrypts the columns that could hold a secret: ids, reasons and digests.
"""

import secrets
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import sqlalchemy as sa
from alembic import context, op

from setpoint.store import SEALED_REASON
from setpoint.store.keys import Keyring, salted

revision = "0005"
down_revision = "0004"

_AT_ONCE = 1000


def upgrade() -> None:
    keyring: Keyring = context.config.attributes["keyring"]
    salt = secrets.token_hex(32)
    for sample in op.get_bind().scalars(sa.text("SELECT sealed FROM revisions LIMIT 1")).all():
        keyring.unseal(bytes(sample))  # With another key, half of the state would become unreadable.
    state = op.create_table(
        "state",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("needs_vacuum", sa.Boolean, nullable=False),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    had_plain_text = not context.config.attributes["is_new"]
    op.bulk_insert(
        state, [{"id": keyring.state_id, "needs_vacuum": had_plain_text, "sealed": keyring.seal(salt)}]
    )
    _record_retained(keyring, salt)
    op.add_column("root_stacks", sa.Column("edits", sa.JSON, nullable=False, server_default="[]"))
    op.add_column("operations", sa.Column("command_id", sa.String(64)))

    def digests(row: Mapping[Any, Any]) -> dict[str, Any]:
        return {f"{key}_digest": row[key] and salted(salt, row[key]) for key in ("physical_id", "guest")}

    def plain_reason(row: Mapping[Any, Any]) -> dict[str, Any]:
        quotes = row["status"] == "FAILED" or row["verb"] == "ROLLBACK"
        return {"reason": SEALED_REASON if quotes else row["reason"]}

    for column in ("physical_id", "guest"):
        op.drop_index(f"ix_instances_{column}", "instances")
        op.add_column("instances", sa.Column(f"{column}_digest", sa.String(32)))
        op.create_index(f"ix_instances_{column}_digest", "instances", [f"{column}_digest"])
    _seal(keyring, "instances", ["physical_id", "guest", "reason"], digests)
    _seal(keyring, "root_stacks", ["vouched_names", "reason"], plain_reason)
    _seal(keyring, "nested_stacks", ["reason"])
    _seal(keyring, "operations", ["approval"])
    _seal(keyring, "events", ["physical_id", "reason"])


def _record_retained(keyring: Keyring, salt: str) -> None:
    """Only the events tell what has left a stack: whatever they name that is neither held nor deleted."""
    retained = op.create_table(
        "retained",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("root_id", sa.String(36), nullable=False, index=True),
        sa.Column("physical_id_digest", sa.String(32), nullable=False, index=True),
        sa.Column("sealed", sa.LargeBinary, nullable=False),
    )
    left = op.get_bind().execute(
        sa.text(
            "SELECT root_id, physical_id FROM events e WHERE path <> '' AND reason <> 'Deleted' "
            "AND number IN (SELECT max(number) FROM events WHERE physical_id <> '' GROUP BY physical_id) "
            "AND NOT EXISTS (SELECT 1 FROM instances i WHERE i.physical_id = e.physical_id)"
        )
    )
    rows = [
        {
            "id": uuid.uuid4().hex,
            "root_id": root_id,
            "physical_id_digest": salted(salt, physical_id),
            "sealed": keyring.seal({"physical_id": physical_id}),
        }
        for root_id, physical_id in left.all()
    ]
    op.bulk_insert(retained, rows)


def _seal(
    keyring: Keyring,
    name: str,
    columns: list[str],
    plain: Callable[[Mapping[Any, Any]], dict[str, Any]] = lambda _row: {},
) -> None:
    """Move these columns into the encrypted one. `plain` gives what else changes in a row."""
    connection = op.get_bind()
    if name != "instances":
        op.add_column(name, sa.Column("sealed", sa.LargeBinary, nullable=False, server_default=""))
    table = sa.Table(name, sa.MetaData(), autoload_with=connection)
    [key] = table.primary_key
    for rows in _batches(table, key):
        values = []
        for row in rows:
            private = keyring.unseal(row["sealed"]) if row["sealed"] else {}
            sealed = keyring.seal(private | {column: row[column] for column in columns})
            values.append({"which": row[key.name], "sealed": sealed, **plain(row)})
        connection.execute(table.update().where(key == sa.bindparam("which")), values)
    # On SQLite this copies the table, since DROP COLUMN came only with 3.35.
    if dropped := [column for column in columns if (name, column) != ("root_stacks", "reason")]:
        with op.batch_alter_table(name, copy_from=table) as batch:
            for column in dropped:
                batch.drop_column(column)


def _batches(table: sa.Table, key: sa.Column[Any]) -> Iterator[list[sa.RowMapping]]:
    query = following = table.select().order_by(key).limit(_AT_ONCE)
    while rows := list(op.get_bind().execute(following).mappings()):
        yield rows
        following = query.where(key > rows[-1][key.name])
