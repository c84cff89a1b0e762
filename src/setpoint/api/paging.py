"""Heat's filters, sorting and paging."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeAlias, TypeVar

from setpoint.api.call import Call
from setpoint.api.errors import bad_request
from setpoint.model.values import Json

T = TypeVar("T")
Getter: TypeAlias = Callable[[T], Json]


def filtered(call: Call, items: Iterable[T], filters: Mapping[str, Getter[T]]) -> list[T]:
    """Each key of `filters` lists the names in the query of one filter. Any of its values may match."""
    kept = list(items)
    for names, get in filters.items():
        if wanted := set(call.among(*names.split())):
            kept = [item for item in kept if get(item) in wanted]
    return kept


def in_state(call: Call, statuses: str, actions: str) -> Callable[[str], bool]:
    """Whether a state passes the filters with these names. A status may come with its action, or alone."""
    verbs, ends = set(call.among(*actions.split())), set()
    for text in call.among(*statuses.split()):
        verb, _, end = ("", "", text) if text == "IN_PROGRESS" or "_" not in text else text.partition("_")
        verbs |= {verb} - {""}
        ends.add(end)

    def passes(state: str) -> bool:
        verb, _, end = state.partition("_")
        return (not verbs or verb in verbs) and (not ends or end in ends)

    return passes


def is_ascending(call: Call, sort_keys: Iterable[str]) -> bool:
    """The newest come first, unless the query says how to sort."""
    direction = call.query.text("sort_dir") or (
        "asc" if set(call.among("sort_keys")) & {*sort_keys} else "desc"
    )
    if direction not in ("asc", "desc"):
        raise bad_request("sort_dir must be asc or desc.")
    return direction == "asc"


def paged(
    call: Call, items: Sequence[T], sort_keys: Mapping[str, Getter[T]], age: Getter[T], marker: T | None
) -> list[T]:
    """`age` orders the items fully. As in Heat, a sort key or a marker that is not known has no effect."""
    getters = [*(sort_keys[key] for key in dict.fromkeys(call.among("sort_keys")) if key in sort_keys), age]
    ascending = is_ascending(call, sort_keys)

    def rank(item: T) -> list[Json]:
        return [get(item) for get in getters]

    if marker is not None:
        start = rank(marker)
        items = [item for item in items if (rank(item) > start if ascending else rank(item) < start)]
    return sorted(items, key=rank, reverse=not ascending)[: call.query.number("limit")]
