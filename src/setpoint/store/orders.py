"""The queue of each stack's orders. Posting one never waits for the stack's owner."""

from sqlalchemy import func, insert, select

from setpoint.model.orders import Checkpoint, Order, StackExists
from setpoint.model.records import RootStack
from setpoint.model.values import Json
from setpoint.store import rows, tables
from setpoint.store.database import Database
from setpoint.store.errors import Duplicate
from setpoint.store.keys import Keyring

_SHOWN = (
    select(tables.orders.c.root_id, tables.orders.c.target, tables.orders.c.shown)
    .where(tables.orders.c.shown.is_not(None))
    .order_by(tables.orders.c.number)
)


class Orders:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def post(self, root: RootStack, order: Order, *, is_new: bool = False) -> None:
        """A new stack is stored, with its template, together with the order that makes it."""
        row = rows.to_row(order, root, self._keyring)
        del row["number"]
        written = [(tables.orders, row)]
        if is_new:
            revision = {
                "id": root.revision_id,
                "root_id": root.id,
                "sealed": self._keyring.seal(order.details["bundle"]),
            }
            written += [
                (tables.root_stacks, rows.root_row(root, self._keyring)),
                (tables.revisions, revision),
            ]
        try:
            with self._database.transaction(write=True) as connection:
                for table, values in written:
                    connection.execute(insert(table).values(values))
        except Duplicate:
            raise StackExists(f"There is a stack named {root.name} already.") from None

    def of(self, stack_key: str, *, after: int = 0) -> list[Order]:
        """Oldest first."""
        table = tables.orders
        query = select(table).where(table.c.stack_key == stack_key, table.c.number > after)
        with self._database.transaction() as connection:
            found = connection.execute(query.order_by(table.c.number)).mappings().all()
        return [rows.order(row, self._keyring) for row in found]

    def count(self, stack_key: str) -> int:
        with self._database.transaction() as connection:
            return connection.scalar(select(func.count()).where(tables.orders.c.stack_key == stack_key)) or 0

    def waiting_keys(self) -> list[str]:
        """The stacks that have an order, the one that has waited longest first."""
        table = tables.orders
        with self._database.transaction() as connection:
            return list(dict.fromkeys(connection.scalars(select(table.c.stack_key).order_by(table.c.number))))

    def shown(self) -> dict[tuple[str, str], str]:
        """By root id and target, the status that orders have promised. Read it before the stacks."""
        with self._database.transaction() as connection:
            return {(root_id, target): shown for root_id, target, shown in connection.execute(_SHOWN)}

    def grant(self, root_id: str) -> Json:
        """The stack's own. None if it has only been run from the command line, or has been deleted."""
        table = tables.delegations
        with self._database.transaction() as connection:
            sealed = connection.scalar(select(table.c.sealed).where(table.c.id == root_id))
        return sealed and self._keyring.unseal(sealed)["grant"]

    def checkpoints(self, root_id: str) -> list[Checkpoint]:
        """Oldest first. Those that are only ordered so far are left out."""
        table = tables.checkpoints
        query = select(table).where(table.c.root_id == root_id).order_by(table.c.created_at)
        with self._database.transaction() as connection:
            found = connection.execute(query).mappings().all()
        return [Checkpoint(**rows.opened(row, self._keyring)) for row in found]
