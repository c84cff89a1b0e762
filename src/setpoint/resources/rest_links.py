"""What an object has many of, set one by one: members, grants, extra specs. What others added stays."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from setpoint.model.steps import Context, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.rest import RELATED, earlier_properties

T = TypeVar("T", str, tuple[str, str])


def changed_links(
    context: Context, update: Update | None, links: Callable[[Properties], Iterable[T]]
) -> tuple[list[T], list[T]]:
    """Those to add and those to remove. Either may have been done already."""
    wanted = set(links(context.properties))
    earlier = [set(links(each)) for each in earlier_properties(context, update)] if update else [set()]
    return sorted(wanted - set.intersection(*earlier)), sorted(set.union(*earlier) - wanted)


def changed_entries(context: Context, update: Update | None, key: str) -> tuple[dict[str, str], list[str]]:
    """For a map of texts: the entries to set, and the keys to remove."""
    added, removed = changed_links(context, update, lambda properties: as_texts(properties[key]).items())
    return dict(added), sorted({name for name, _ in removed} - as_texts(context.properties[key]).keys())


def as_texts(entries: Mapping[str, Json] | None) -> dict[str, str]:
    return {str(name): str(value) for name, value in (entries or {}).items()}


def drifted_links(state: State, key: str) -> Properties:
    """For a list whose live members `related` gave under its key."""
    live, declared = state.observed.get(RELATED, {}).get(key), state.properties[key] or []
    left = [each for each in declared if live is None or each in live]
    return {} if left == declared else {key: left}


def drifted_entries(state: State, key: str, live: Mapping[str, Json]) -> Properties:
    declared = as_texts(state.properties[key])
    held = {name: str(live[name]) for name in declared if name in live}
    return {} if held == declared else {key: held}
