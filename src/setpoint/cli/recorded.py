"""The stacks that the state records, for commands that need no engine."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from setpoint.client.target import Target
from setpoint.engine.stack_keys import StackLocator, ambiguous
from setpoint.model.cloud import Cloud, Login
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.records import RootStack

if TYPE_CHECKING:
    from setpoint.store.store import Store


def _opened(target: Target) -> AbstractContextManager["Store | None"]:
    """The state, if there is one. Reading must not make it."""
    return target.open_store() if target.has_state else nullcontext()


def _recorded(store: "Store | None", place: StackLocator | None) -> list[tuple["Store", RootStack]]:
    """The stacks of this place, or all if it is None. Oldest first, and destroyed ones included."""
    return [(store, root) for root in store.roots() if _is_in(place, root)] if store else []


@contextmanager
def living_stacks(target: Target) -> Iterator[Sequence[tuple["Store", RootStack]]]:
    """The stacks that exist, oldest first. It logs in only to learn the project of a chosen cloud."""
    place = _chosen_place(target)
    with _opened(target) as state:
        yield [(store, root) for store, root in _recorded(state, place) if not root.deleted_at]


@contextmanager
def recorded_stack(
    target: Target, name: str, *, or_destroyed: bool = False
) -> Iterator[tuple["Store", RootStack]]:
    place = _chosen_place(target)
    with _opened(target) as state:
        stacks = _recorded(state, place)
        living = [(store, root) for store, root in stacks if not root.deleted_at]
        named = [pair for pair in living if name in (pair[1].name, pair[1].long_name)]
        if place and len(named) > 1 and all(place.holds(root) for _, root in named):
            named = [(named[0][0], place.pick([root for _, root in named]))]
        if not named and or_destroyed:
            newest_of_each = {
                (root.project_id, root.region): (store, root) for store, root in stacks if root.name == name
            }
            named = list(newest_of_each.values())
        if not named:
            where = "this project, in " if target.names_cloud else ""
            where += f"the state {state.name if state else target.state_file.resolve()}"
            suggestion = did_you_mean(name, (root.name for _, root in living)) or sandbox_hint(target)
            raise InvalidInput(Problem(f"There is no stack {name!r} in {where}.", suggestion=suggestion))
        if len(named) > 1:
            advice = "Choose a cloud with --os-cloud, or name it as shown here."
            raise ambiguous([root for _, root in named], advice)
        yield named[0]


def sandbox_hint(target: Target) -> str | None:
    """A hint to add --sandbox, for a user who has used the sandbox and now names no cloud."""
    tried = not target.names_cloud and Target(None, True, target.state).has_state
    return "The sandbox's stacks are kept apart. To see them, add --sandbox." if tried else None


def _is_in(place: StackLocator | None, root: RootStack) -> bool:
    """Whether a stack is in this project and region. A login that names no region sees all regions."""
    if place is None or place.holds(root):
        return True
    return root.project_id == place.login.project_id and root.region in place.login.other_regions


def _chosen_place(target: Target) -> StackLocator | None:
    if target.sandbox or not target.names_cloud:  # The sandbox's state holds only its own stacks.
        return None
    import asyncio

    from setpoint.cli.interrupts import ending_at_once

    async def log_in() -> StackLocator:
        async with replace(target, stack=None).connect() as cloud:
            return await _place(target, cloud)

    with ending_at_once():
        return asyncio.run(log_in())


async def _place(target: Target, cloud: Cloud) -> StackLocator:
    """The project and region of a login. The engine is loaded only for stacks under another auth URL."""
    login = cloud.login
    if not target.has_state:
        return StackLocator(login)
    with target.open_store() as store:
        if not _has_other_url(login, store.roots(living=True, project_id=login.project_id)):
            return StackLocator(login)
        from setpoint.engine.stacks import Stacks
        from setpoint.resources.catalog import Catalog

        await (stacks := Stacks(store, cloud, Catalog(), target.pace)).tell_clouds_apart()
        return stacks.place


def _has_other_url(login: Login, roots: Sequence[RootStack]) -> bool:
    return any(
        StackLocator(login).holds(root) and root.auth_url != login.auth_url and not root.deleted_at
        for root in roots
    )
