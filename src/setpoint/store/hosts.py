"""The stored status of compute hosts. A host belongs to a cloud and a region, not to a project."""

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
    """One host's stored status. Hold `lock` to write it."""

    def __init__(self, database: Database, key: str, former_key: str, name: str) -> None:
        """`former_key` is the key that version 0.1 used. The next write moves the row to `key`."""
        self._database, self._key, self._name = database, key, name
        self._ours = tables.hosts.c["key"].in_([key, former_key])
        self.lock: Lock = database.lock(key)

    def read(self) -> dict[str, Json]:
        query = select(tables.hosts.c.status).where(self._ours).order_by(tables.hosts.c["key"] != self._key)
        with self._database.transaction() as connection:
            return dict(connection.scalar(query) or {})

    def check_lock(self) -> None:
        if not self.lock.is_ours():
            raise ClaimLost(f"Another process may have taken over host {self._name}.")

    def write(self, status: Json) -> None:
        self.check_lock()
        with self._database.transaction(write=True) as connection:
            connection.execute(delete(tables.hosts).where(self._ours))
            connection.execute(insert(tables.hosts).values(key=self._key, name=self._name, status=status))


class HostRecords:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, login: Login, name: str) -> HostRecord:
        def key(cloud: str) -> str:
            return hashlib.sha256(json.dumps(["host", cloud, login.region, name]).encode()).hexdigest()

        return HostRecord(self._database, key(login.catalog_id or login.auth_url), key(login.auth_url), name)
