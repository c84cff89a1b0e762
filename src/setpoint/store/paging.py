"""Reads a sorted query a batch at a time, so that a listing holds neither all its rows nor a connection."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, String, TypeDecorator, literal, tuple_

from setpoint.store.database import Database

T = TypeVar("T")

Key: TypeAlias = tuple[Any, ...]
"""The values by which a row is sorted."""

_MOST_ROWS = 1000
_MOST_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Page:
    ascending: bool = True
    after: Key | None = None
    limit: int | None = None
    """How many rows the reader expects to take. It may read on, as when it drops some."""


def scan(
    database: Database,
    query: Select[Any],
    order: Sequence[ColumnElement[Any]],
    page: Page,
    size: ColumnElement[int] | None = None,
) -> Iterator[tuple[Key, dict[str, Any]]]:
    """Yield each row with its sort key. `order` must be unique, and `size` bounds a batch's bytes."""
    after, count = page.after, min(page.limit or _MOST_ROWS, _MOST_ROWS)
    names = list(query.selected_columns.keys())
    while True:
        with database.transaction() as connection:
            keys = [_comparable(connection, each) for each in order]
            batch = query.order_by(*(each if page.ascending else each.desc() for each in keys))
            if after is not None:
                start = tuple_(*(literal(value, key.type) for key, value in zip(keys, after, strict=True)))
                batch = batch.where(tuple_(*keys) > start if page.ascending else tuple_(*keys) < start)
            taken = count
            if size is not None:
                if not (sizes := connection.scalars(batch.with_only_columns(size).limit(count)).all()):
                    return
                if sum(sizes) > _MOST_BYTES:
                    taken = max(1, sum(total <= _MOST_BYTES for total in accumulate(sizes)))
            labelled = (each.label(f"key_{number}") for number, each in enumerate(keys))
            rows = connection.execute(batch.add_columns(*labelled).limit(taken)).all()
        for row in rows:
            yield (after := tuple(row[len(names) :])), dict(zip(names, row, strict=False))
        if len(rows) < taken:
            return
        count = min(2 * taken, _MOST_ROWS)


def merged(sources: Iterable[Iterable[tuple[Key, T]]], page: Page) -> Iterator[T]:
    """One listing from several that are sorted alike."""
    return map(itemgetter(1), heapq.merge(*sources, key=itemgetter(0), reverse=not page.ascending))


def _comparable(connection: Connection, key: ColumnElement[Any]) -> ColumnElement[Any]:
    """A sort key that orders text as Python does, whatever the database's locale is."""
    is_text = isinstance(key.type, String | TypeDecorator)
    return key.collate("C") if is_text and connection.dialect.name == "postgresql" else key
