"""What an object has many of, set one by one: members, grants, extra specs. What others added stays."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress

from setpoint.model.cloud import Conflict, NotFound
from setpoint.model.removals import Cascaded, Link
from setpoint.model.steps import Context, ReadContext, State, Update
from setpoint.model.values import Json, Properties
from setpoint.resources import holds
from setpoint.resources.rest import RELATED, earlier_properties


def access_links(state: State, projects: Iterable[str]) -> list[Link]:
    return [("access", state.physical_id, each) for each in projects] if state.physical_id else []


async def give_access(
    context: Context,
    projects: Iterable[str],
    listed: Callable[[], Awaitable[list[str]]],
    give: Callable[[str], Awaitable[object]],
) -> None:
    """Give projects access to a flavor, a volume type or an image. `listed` gives those that have it."""

    async def look() -> list[Link]:
        return access_links(context, await listed())

    async def add(links: Sequence[Link]) -> None:
        for *_, project in links:
            with suppress(Conflict):
                await give(project)

    await holds.take(context, access_links(context, projects), look, add)


async def revoke_access(
    context: Context, staying: Iterable[str], revoke: Callable[[str], Awaitable[object]]
) -> None:
    """Revoke the access that this resource gave, except for the `staying` projects."""

    async def remove(links: Sequence[Link]) -> None:
        for *_, project in links:
            with suppress(NotFound):
                await revoke(project)

    await holds.drop(context, holds.unwanted(context, "access", access_links(context, staying)), remove)


def cascaded_access(context: ReadContext, projects: Iterable[str]) -> list[Cascaded]:
    return [holds.cascaded(context, "access", link) for link in access_links(context, projects)]


def changed_entries(context: Context, update: Update | None, key: str) -> tuple[dict[str, str], list[str]]:
    """For a map of texts: the entries to set, and the keys to remove. Either may have been done already."""
    wanted = as_texts(context.properties[key])
    earlier = [as_texts(each[key]) for each in earlier_properties(context, update)] if update else [{}]
    changed = {
        name: text for name, text in sorted(wanted.items()) if any(each.get(name) != text for each in earlier)
    }
    return changed, sorted({name for each in earlier for name in each} - wanted.keys())


def as_texts(entries: Mapping[str, Json] | None) -> dict[str, str]:
    return {str(name): str(value) for name, value in (entries or {}).items()}


def drifted_links(state: State, key: str) -> Properties:
    """The drift of a list property: its declared members that `related` still found under its key."""
    live, declared = state.observed.get(RELATED, {}).get(key), state.properties[key] or []
    left = [each for each in declared if live is None or each in live]
    return {} if left == declared else {key: left}


def drifted_entries(state: State, key: str, live: Mapping[str, Json]) -> Properties:
    declared = as_texts(state.properties[key])
    held = {name: str(live[name]) for name in declared if name in live}
    return {} if held == declared else {key: held}
