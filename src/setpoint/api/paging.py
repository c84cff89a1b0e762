"""Heat's filters, sorting and paging, and an answer that is sent as it is read."""

import json
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias, TypeVar

from starlette.responses import Response, StreamingResponse

from setpoint.api.call import Call
from setpoint.api.errors import bad_request
from setpoint.model.values import Json
from setpoint.store.paging import Page

T = TypeVar("T")
Getter: TypeAlias = Callable[[T], Json]

_CHUNK_BYTES = 2**20
_encode = json.JSONEncoder(separators=(",", ":")).encode


def filtered(call: Call, items: Iterable[T], filters: Mapping[str, Getter[T]]) -> list[T]:
    """The items that pass every filter. A key of `filters` lists a filter's names; any value may match."""
    kept = list(items)
    for names, get in filters.items():
        if wanted := set(call.among(*names.split())):
            kept = [item for item in kept if get(item) in wanted]
    return kept


@dataclass(frozen=True)
class States:
    """The actions and statuses that a query asks for. An empty set lets all pass."""

    verbs: set[str]
    statuses: set[str]

    @classmethod
    def asked(cls, call: Call, statuses: str, actions: str) -> "States":
        """Read the filters that have these names. A status may come with its action, or alone."""
        verbs, ends = set(call.among(*actions.split())), set()
        for text in call.among(*statuses.split()):
            verb, _, end = ("", "", text) if text == "IN_PROGRESS" or "_" not in text else text.partition("_")
            verbs |= {verb} - {""}
            ends.add(end)
        return cls(verbs, ends)

    def passes(self, state: str) -> bool:
        verb, _, end = state.partition("_")
        return (not self.verbs or verb in self.verbs) and (not self.statuses or end in self.statuses)


def sort_keys(call: Call, known: Iterable[str]) -> list[str]:
    """The `sort_keys` of the query. As in Heat, unknown ones are ignored."""
    return [key for key in dict.fromkeys(call.among("sort_keys")) if key in known]


def page_of(call: Call, *, ascending: bool = False) -> Page:
    """The direction and the limit that the query asks for. `ascending` is the default direction."""
    direction = call.query.text("sort_dir") or ("asc" if ascending else "desc")
    if direction not in ("asc", "desc"):
        raise bad_request("sort_dir must be asc or desc.")
    return Page(direction == "asc", limit=call.query.number("limit"))


def limited(items: Iterable[T], page: Page) -> Iterator[T]:
    return islice(items, page.limit)


def listing(
    call: Call, name: str, items: Iterable[Json], ending: Callable[[], dict[str, Json]] = dict
) -> Response:
    """The answer `{name: items}`, with the fields that `ending` gives once they are read. It blocks.

    A long one is sent in chunks, so a failure after the first can only break the connection.
    """
    chunks = _chunks(name, items, ending)
    first, is_last = next(chunks)
    if is_last:
        return Response(first, media_type="application/json")

    async def body() -> AsyncIterator[bytes]:
        yield first
        while following := await call.run_in_pool(lambda: next(chunks, None)):
            yield following[0]

    return StreamingResponse(body(), media_type="application/json")


def _chunks(
    name: str, items: Iterable[Json], ending: Callable[[], dict[str, Json]]
) -> Iterator[tuple[bytes, bool]]:
    """The answer's JSON in chunks, each with whether it is the last."""
    chunk = bytearray(f'{{"{name}":['.encode())
    for number, item in enumerate(items):
        chunk += f"{',' if number else ''}{_encode(item)}".encode()
        if len(chunk) >= _CHUNK_BYTES:
            yield bytes(chunk), False
            chunk.clear()
    rest = "".join(f",{_encode(key)}:{_encode(value)}" for key, value in ending().items())
    yield bytes(chunk) + f"]{rest}}}".encode(), True
