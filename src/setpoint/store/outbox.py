"""The notifications that are yet to be sent. An operation adds them in its own commits."""

from collections.abc import Sequence

from sqlalchemy import delete, func, select, update

from setpoint.model.notifications import Notification
from setpoint.store import tables
from setpoint.store.database import Database
from setpoint.store.keys import Keyring

_OUTBOX = tables.outbox
_IS_OPEN = select(tables.state.c.notifies)


class Outbox:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def is_open(self) -> bool:
        """Whether a service sends this state's notifications. Commands then add theirs too."""
        with self._database.transaction() as connection:
            return bool(connection.scalar(_IS_OPEN))

    def set_open(self, is_open: bool) -> None:
        with self._database.transaction(write=True) as connection:
            connection.execute(update(tables.state).values(notifies=is_open))

    def oldest(self, most: int) -> list[Notification]:
        query = select(_OUTBOX.c.id, _OUTBOX.c.sealed).order_by(_OUTBOX.c.number).limit(most)
        with self._database.transaction() as connection:
            found = connection.execute(query).all()
        return [Notification(id=id_, **self._keyring.unseal(sealed)) for id_, sealed in found]

    def remove(self, ids: Sequence[str]) -> None:
        if ids:
            with self._database.transaction(write=True) as connection:
                connection.execute(delete(_OUTBOX).where(_OUTBOX.c.id.in_(ids)))

    def count(self) -> int:
        with self._database.transaction() as connection:
            return connection.scalar(select(func.count()).select_from(_OUTBOX)) or 0
