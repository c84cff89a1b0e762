"""The stacks that the state records, for commands that need no engine."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from setpoint.cli.target import Target
from setpoint.model.cloud import Login
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.records import RootStack, stack_key
from setpoint.store import SEALED_REASON
from setpoint.store.roster import FileRoster, Roster

if TYPE_CHECKING:
    from setpoint.store.store import Store


@contextmanager
def recorded_stacks(target: Target) -> Iterator[list[tuple["Store", RootStack]]]:
    """Oldest first, destroyed ones included. It logs in only to learn the project of a chosen cloud."""
    is_chosen = _chooser(target)
    if not target.has_state:
        yield []
        return
    with target.open_store() as store:
        yield [(store, root) for root in store.roots() if is_chosen(root)]


@contextmanager
def living_stacks(target: Target) -> Iterator[Sequence[tuple[Roster, RootStack]]]:
    """Of `recorded_stacks`, those that exist. It is quicker, and gives less of the store."""
    roster = None if target.state_url else FileRoster.of(target.state_file)
    if roster and not any(root.reason == SEALED_REASON and not root.deleted_at for root in roster.roots()):
        is_chosen = _chooser(target)
        yield [(roster, root) for root in roster.roots() if not root.deleted_at and is_chosen(root)]
    else:
        with recorded_stacks(target) as stacks:
            yield [(store, root) for store, root in stacks if not root.deleted_at]


@contextmanager
def recorded_stack(
    target: Target, name: str, *, or_destroyed: bool = False
) -> Iterator[tuple["Store", RootStack]]:
    with recorded_stacks(target) as stacks:
        living = [(store, root) for store, root in stacks if not root.deleted_at]
        named = [pair for pair in living if pair[1].name == name]
        if not named and or_destroyed:
            newest_of_each = {root.key: (store, root) for store, root in stacks if root.name == name}
            named = list(newest_of_each.values())
        if not named:
            where = "this project" if target.names_cloud else "the state"
            suggestion = did_you_mean(name, (root.name for _, root in living)) or sandbox_hint(target)
            raise InvalidInput(Problem(f"There is no stack {name!r} in {where}.", suggestion=suggestion))
        if len(named) > 1:
            places = "; ".join(place_of(root) for _, root in named)
            message = f"There are {len(named)} stacks named {name!r}: {places}."
            raise InvalidInput(Problem(message, suggestion="Choose a cloud with --os-cloud."))
        yield named[0]


def sandbox_hint(target: Target) -> str | None:
    """For a user who has tried the sandbox, and now names no cloud at all."""
    tried = not target.names_cloud and Target(None, True, target.state).has_state
    return "The sandbox's stacks are kept apart. To see them, add --sandbox." if tried else None


def place_of(root: RootStack) -> str:
    return f"{root.project_name or root.project_id} at {root.auth_url} {root.region}".rstrip()


def _chooser(target: Target) -> Callable[[RootStack], bool]:
    if target.sandbox or not target.names_cloud:  # The sandbox's state holds only its own stacks.
        return lambda root: True
    import asyncio

    from setpoint.cli.interrupts import ending_at_once

    async def log_in() -> Login:
        async with target.connect() as cloud:
            return cloud.login

    with ending_at_once():
        target.begin_login()
        login = asyncio.run(log_in())
    return lambda root: root.key == stack_key(login, root.name)
