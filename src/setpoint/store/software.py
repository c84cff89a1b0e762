"""The software configs and deployments that were made through the API, and so belong to no stack."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Generic, TypeVar

from sqlalchemy import ColumnElement, Table, func, select, update

from setpoint.model.software import SoftwareRecord
from setpoint.model.usage import SMALL, stored_size
from setpoint.model.values import Json
from setpoint.store import rows, usage
from setpoint.store.database import Database
from setpoint.store.keys import Keyring
from setpoint.store.paging import Key, Page, scan
from setpoint.store.usage import Usage, Writes, size_of

R = TypeVar("R", bound=SoftwareRecord)


class Repository(Generic[R]):
    """The stored records of one kind. Each belongs to a region and a project."""

    def __init__(
        self, database: Database, keyring: Keyring, counts: Usage, table: Table, kind: type[R]
    ) -> None:
        self._usage = counts
        self._database, self._keyring, self._table, self._kind = database, keyring, table, kind

    def add(self, region: str, record: R) -> None:
        """Store a new record. Raises `StateFull`."""
        row = self._row(record) | {"region": region}
        self._usage.admit(record.project_id, None, size_of(self._table, row))
        with self._database.transaction(write=True) as connection:
            (writes := Writes(connection)).insert(self._table, [row])
            self._usage.record(writes, record.project_id)

    def listed(self, region: str, page: Page, **equal: str | None) -> Iterator[tuple[Key, R]]:
        """The matching records, by age. A column that is given as None may have any value."""
        table = self._table
        query, order = select(table).where(*self._matching(region, equal)), [table.c.created_at, table.c.id]
        for key, row in scan(self._database, query, order, page, usage.size_in(table)):
            yield key, self._record(row)

    def find(self, region: str, project_id: str, record_id: str) -> R | None:
        found = self.listed(region, Page(), project_id=project_id, id=record_id)
        return next((record for _, record in found), None)

    def count(self, region: str, **equal: str | None) -> int:
        query = select(func.count()).select_from(self._table).where(*self._matching(region, equal))
        with self._database.transaction() as connection:
            return connection.scalar(query) or 0

    def change(self, record: R, **fields: Json) -> R | None:
        """Change only these fields, keeping others' changes. Returns the record, or None if it is gone."""
        this = self._table.c.id == record.id
        size = stored_size(list(fields.values()))
        if size > SMALL and (growth := size - stored_size([getattr(record, key) for key in fields])) > 0:
            self._usage.admit(record.project_id, None, growth)
        with self._database.transaction(write=True) as connection:
            row = connection.execute(select(self._table).where(this).with_for_update()).mappings().first()
            if row is None:
                return None
            changed = replace(self._record(row), **fields)
            written = self._row(changed)
            connection.execute(update(self._table).where(this).values(written))
            growth = size_of(self._table, {**row, **written}) - size_of(self._table, dict(row))
            usage.add(connection, record.project_id, "", growth)
        return changed

    def remove(self, record: R) -> None:
        with self._database.transaction(write=True) as connection:
            (writes := Writes(connection)).delete(self._table.c.id, [record.id])
            self._usage.record(writes, record.project_id)

    def _matching(self, region: str, equal: dict[str, str | None]) -> list[ColumnElement[bool]]:
        filters = equal | {"region": region}
        return [self._table.c[name] == value for name, value in filters.items() if value is not None]

    def _row(self, record: R) -> rows.Row:
        row = asdict(record)
        private = {key: row.pop(key) for key in row.keys() - self._table.c.keys()}
        return row | {"sealed": self._keyring.seal(private)}

    def _record(self, row: Json) -> R:
        values = rows.opened(row, self._keyring)
        del values["region"]
        return self._kind(**values)
