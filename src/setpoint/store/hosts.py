"""What the host commands remember. A host belongs to a cloud and a region, whichever project asks."""

import hashlib
import json

from sqlalchemy import delete, insert, select

from setpoint.model.cloud import Login
from setpoint.model.values import Json
from setpoint.store import tables
from setpoint.store.database import Database
from setpoint.store.errors import ClaimLost
from setpoint.store.locks import Lock


class HostRecord:
    """Its writer holds `lock`."""

    def __init__(self, database: Database, key: str, name: str) -> None:
        self._database, self._key, self._name = database, key, name
        self.lock: Lock = database.lock(key)

    def read(self) -> dict[str, Json]:
        query = select(tables.hosts.c.status).where(tables.hosts.c["key"] == self._key)
        with self._database.transaction() as connection:
            return dict(connection.scalar(query) or {})

    def check_lock(self) -> None:
        if not self.lock.is_ours():
            raise ClaimLost(f"Another process may have taken over host {self._name}.")

    def write(self, status: Json) -> None:
        self.check_lock()
        with self._database.transaction(write=True) as connection:
            connection.execute(delete(tables.hosts).where(tables.hosts.c["key"] == self._key))
            connection.execute(insert(tables.hosts).values(key=self._key, name=self._name, status=status))


class HostRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, login: Login, name: str) -> HostRecord:
        key = hashlib.sha256(json.dumps(["host", login.auth_url, login.region, name]).encode()).hexdigest()
        return HostRecord(self._database, key, name)
