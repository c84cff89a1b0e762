"""The listings of stacks, events and snapshots, filtered, sorted and paged in SQL."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, TypeAlias

from sqlalchemy import ColumnElement, Select, Table, Text, case, false, func, or_, select, true

from setpoint.model.cloud import Login
from setpoint.model.operations import StackSnapshot
from setpoint.model.records import Event, NestedStack, RootStack, Verb
from setpoint.store import rows, tables
from setpoint.store.database import Database
from setpoint.store.keys import Keyring
from setpoint.store.paging import Key, Page, merged, scan
from setpoint.store.queries import within
from setpoint.store.usage import size_in

StackSort: TypeAlias = Literal["name", "status", "created_at", "updated_at"]
_Listed: TypeAlias = tuple[RootStack, RootStack | NestedStack]

_ROOTS, _NESTED, _EVENTS = tables.root_stacks, tables.nested_stacks, tables.events
_SUMMARY = select(*(column for column in _ROOTS.c if column.name not in ("description", "edits")))
_MOST_NAMED = 500
"""The most values in one SQL condition. With more, the caller has to filter the rows itself."""


@dataclass(frozen=True, kw_only=True)
class StackQuery:
    """The filters and the order of a listing of stacks. An empty collection matches every value."""

    cloud: Login
    project_id: str | None
    pending: Mapping[str, str]
    """By root id, the status that a stack shows in place of its own."""
    deleted: bool = False
    nested: bool = False
    among: Mapping[str, Collection[str]] = field(default_factory=dict)
    """The values to match, by `id`, `name`, `project_id`, `owner`, `parent_id`, `verb` or `status`."""
    rollback: bool | None = None
    sort: Sequence[StackSort] = ()

    @property
    def tables(self) -> list[Table]:
        return [_ROOTS, _NESTED] if self.nested else [_ROOTS]


@dataclass(frozen=True, kw_only=True)
class EventQuery:
    """Filters for events. An empty collection matches everything. Some events that do not match may pass."""

    root_id: str
    stack_ids: Collection[str] = ()
    paths: Collection[str] = ()
    names: Collection[str] = ()
    """Resource names, which are matched against the ends of paths."""
    type_names: Collection[str] = ()
    verbs: Collection[str] = ()
    statuses: Collection[str] = ()


class Listings:
    def __init__(self, database: Database, keyring: Keyring) -> None:
        self._database, self._keyring = database, keyring

    def stacks(self, query: StackQuery, page: Page, marker: str | None = None) -> Iterator[_Listed]:
        """The matching stacks, each with its root, which has no description. An unknown marker is ignored."""
        page = replace(page, after=self._key_of(query, marker) if marker else None)
        return merged((self._stacks_in(table, query, page) for table in query.tables), page)

    def count_stacks(self, query: StackQuery) -> int:
        counts = (_matching(table, query).with_only_columns(func.count(table.c.id)) for table in query.tables)
        with self._database.transaction() as connection:
            return sum(connection.execute(each).scalar_one() for each in counts)

    def _key_of(self, query: StackQuery, stack_id: str) -> Key | None:
        anywhere = replace(query, deleted=True, among={"id": [stack_id]}, rollback=None)
        for table in (_ROOTS, _NESTED):
            for key, _ in scan(self._database, _matching(table, anywhere), _order(table, query), Page()):
                return key
        return None

    def _stacks_in(self, table: Table, query: StackQuery, page: Page) -> Iterator[tuple[Key, _Listed]]:
        def root_from(row: Mapping[Any, Any]) -> RootStack:
            root = rows.listed_root_stack(row, self._keyring)
            root.show(query.pending.get(root.id))
            return root

        @lru_cache(maxsize=_MOST_NAMED)
        def root_of(root_id: str) -> RootStack | None:
            with self._database.transaction() as connection:
                row = connection.execute(_SUMMARY.where(_ROOTS.c.id == root_id)).mappings().first()
            return root_from(row) if row else None

        for key, row in scan(self._database, _matching(table, query), _order(table, query), page):
            if table is _ROOTS:
                yield key, (listed := root_from(row), listed)
            elif root := root_of(row["root_id"]):
                yield key, (root, rows.nested_stack(row, self._keyring))

    def events(self, query: EventQuery, page: Page, *, by_type: bool = False) -> Iterator[Event]:
        """The matching events, sorted by number, or by type and then number."""
        columns = _EVENTS.c
        found = select(_EVENTS).where(
            columns.root_id == query.root_id,
            _among(columns.stack_id, query.stack_ids if len(query.stack_ids) <= _MOST_NAMED else ()),
            _among(columns.path, query.paths if len(query.paths) <= _MOST_NAMED else ()),
            _among(columns.type_name, query.type_names),
            _any([columns.path.endswith(each, autoescape=True) for each in _spelled(query.names)]),
            _any([columns.state.startswith(each, autoescape=True) for each in _spelled(query.verbs)]),
            _any([columns.state.endswith(each, autoescape=True) for each in _spelled(query.statuses)]),
        )
        order = [columns.type_name, columns.number] if by_type else [columns.number]
        return (rows.event(row, self._keyring) for _, row in scan(self._database, found, order, page))

    def event(self, root_id: str, number: int) -> Event | None:
        query = select(_EVENTS).where(_EVENTS.c.root_id == root_id, _EVENTS.c.number == number)
        with self._database.transaction() as connection:
            row = connection.execute(query).mappings().first()
        return rows.event(row, self._keyring) if row else None

    def snapshots(self, root_id: str) -> Iterator[StackSnapshot]:
        """A stack's snapshots, oldest first."""
        table = tables.snapshots
        query, order = select(table).where(table.c.root_id == root_id), [table.c.created_at, table.c.id]
        for _, row in scan(self._database, query, order, Page(), size_in(table)):
            yield rows.snapshot(row, self._keyring)


def _spelled(texts: Collection[str]) -> list[str]:
    return [tables.spelled_out(each) for each in texts]


def _among(column: ColumnElement[Any] | None, values: Collection[str]) -> ColumnElement[bool]:
    """The condition that a column has one of the values, if any are given. A missing column has none."""
    if not values:
        return true()
    return false() if column is None else tables.is_among(column, values)


def _any(conditions: Sequence[ColumnElement[bool]]) -> ColumnElement[bool]:
    """The conditions joined by OR. Too many would nest too deeply, so the caller has to filter then."""
    return or_(*conditions) if 0 < len(conditions) <= 100 else true()


def _columns(table: Table, query: StackQuery) -> dict[str, ColumnElement[Any]]:
    """The columns to filter and sort by, with queued operations' statuses in place of the stored ones."""
    columns: dict[str, ColumnElement[Any]] = {**dict(table.c.items()), "owner": _ROOTS.c.owner}
    columns["project_id"] = _ROOTS.c.project_id
    for part, name in enumerate(("verb", "status")) if table is _ROOTS and query.pending else ():
        ids: defaultdict[str, list[str]] = defaultdict(list)
        for root_id, state in query.pending.items():
            ids[state.split("_", 1)[part]].append(root_id)
        columns[name] = case(
            *((tables.is_among(table.c.id, these), value) for value, these in ids.items()),
            else_=table.c[name],
        )
    return columns


def _matching(table: Table, query: StackQuery) -> Select[Any]:
    columns = _columns(table, query)
    found = _SUMMARY if table is _ROOTS else select(table).join(_ROOTS, _ROOTS.c.id == table.c.root_id)
    return found.where(
        *within(query.cloud, query.project_id),
        true() if query.deleted else _ROOTS.c.deleted_at.is_(None),
        true() if query.rollback is None else _ROOTS.c.rollback == query.rollback,
        *(_among(columns.get(name), values) for name, values in query.among.items()),
    )


def _order(table: Table, query: StackQuery) -> list[ColumnElement[Any]]:
    columns = _columns(table, query)
    never_updated = columns["verb"].in_([Verb.CREATE.value, Verb.ADOPT.value]) | table.c.updated_at.is_(None)
    columns["name"] = func.lower(table.c.name, type_=Text)
    columns["updated_at"] = case((never_updated, 0.0), else_=table.c.updated_at)
    return [columns[name] for name in (*query.sort, "created_at", "id")]
