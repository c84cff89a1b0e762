"""What the state knows of the site as a whole, such as Heat's logins and the stacks taken over from it."""

from typing import Literal, TypeAlias

from sqlalchemy import delete, insert, select, update

from setpoint.model.heat import Takeover
from setpoint.model.values import Json
from setpoint.store import rows, tables
from setpoint.store.database import Database
from setpoint.store.keys import Keyring

Topic: TypeAlias = Literal["trustee", "heat logins", "heat stacks", "heat software"]
"""By region: the id of the service's user; the logins of Heat's trustee and stack-domain administrator; and
the stacks that Heat had at the last takeover. By project: the ids of the software records taken over."""


class Site:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def get(self, topic: Topic, place: str) -> Json:
        query = select(tables.site.c.sealed).where(tables.site.c.id == f"{topic}/{place}")
        with self._database.transaction() as connection:
            sealed = connection.scalar(query)
        return sealed and self._keyring.unseal(sealed)["value"]

    def set(self, topic: Topic, place: str, value: Json) -> None:
        if self.get(topic, place) == value:
            return
        key, sealed = f"{topic}/{place}", self._keyring.seal({"value": value})
        with self._database.transaction(write=True) as connection:
            connection.execute(delete(tables.site).where(tables.site.c.id == key))
            connection.execute(insert(tables.site).values(id=key, sealed=sealed))

    def takeovers(self, root_id: str | None = None) -> dict[str, Takeover]:
        """The records of all stacks that were taken over, or of one, by id."""
        table = tables.takeovers
        query = select(table).where(table.c.id == root_id) if root_id else select(table)
        with self._database.transaction() as connection:
            found = connection.execute(query).mappings().all()
        return {row["id"]: Takeover(**rows.opened(row, self._keyring)) for row in found}

    def mark(self, root_id: str, **flags: bool) -> None:
        """Set flags of a takeover's record, such as `is_stale`."""
        table = tables.takeovers
        with self._database.transaction(write=True) as connection:
            if sealed := connection.scalar(select(table.c.sealed).where(table.c.id == root_id)):
                marked = self._keyring.seal(self._keyring.unseal(sealed) | flags)
                connection.execute(update(table).where(table.c.id == root_id).values(sealed=marked))

    def forget(self, root_id: str) -> None:
        """Remove the record of a takeover, so that the stack counts as Heat's again."""
        with self._database.transaction(write=True) as connection:
            connection.execute(delete(tables.takeovers).where(tables.takeovers.c.id == root_id))
