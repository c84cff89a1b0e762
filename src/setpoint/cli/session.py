"""The two ways to a stack: the engine, logged in, or only what the state records."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from setpoint.cli.interrupts import ending_at_once
from setpoint.cli.signals import Signals
from setpoint.cli.target import Target
from setpoint.model.callbacks import Venue
from setpoint.model.cloud import Login
from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.model.records import Operation, RootStack, stack_key
from setpoint.store.store import Store

if TYPE_CHECKING:
    from setpoint.engine.stacks import Stacks

T = TypeVar("T")


@dataclass(frozen=True)
class Session:
    target: Target
    store: Store
    stacks: "Stacks"
    signals: Signals

    def last_operation(self, name: str) -> Operation | None:
        return self.store.snapshot(self.stacks.require(name)).operation


def with_engine(
    target: Target,
    work: Callable[[Session], Awaitable[T]],
    if_login_fails: Callable[[], None] | None = None,
    signals: Signals | None = None,
) -> T:
    from setpoint.engine.stacks import Stacks
    from setpoint.resources.catalog import Catalog

    logged_in, signals = False, signals or Signals()

    async def run() -> T:
        nonlocal logged_in
        async with target.connect() as cloud:
            logged_in = True
            with target.open_store() as store:
                listening = partial(signals.listening, store, catalog := Catalog())
                stacks = Stacks(store, cloud, catalog, target.pace, None, Venue(signals.url), listening)
                return await work(Session(target, store, stacks, signals))

    with ending_at_once():
        try:
            return asyncio.run(run())
        finally:
            if if_login_fails and not logged_in:
                if_login_fails()


@contextmanager
def recorded_stacks(target: Target) -> Iterator[list[tuple[Store, RootStack]]]:
    """Oldest first, destroyed ones included. It logs in only to learn the project of a chosen cloud."""
    # The sandbox's state holds only its own stacks.
    login = _log_in(target) if target.names_cloud and not target.sandbox else None
    if not target.has_state:
        yield []
        return
    with target.open_store() as store:
        yield [
            (store, root) for root in store.roots() if not login or root.key == stack_key(login, root.name)
        ]


@contextmanager
def recorded_stack(
    target: Target, name: str, *, or_destroyed: bool = False
) -> Iterator[tuple[Store, RootStack]]:
    with recorded_stacks(target) as stacks:
        living = [(store, root) for store, root in stacks if not root.deleted_at]
        named = [pair for pair in living if pair[1].name == name]
        if not named and or_destroyed:
            newest_of_each = {root.key: (store, root) for store, root in stacks if root.name == name}
            named = list(newest_of_each.values())
        if not named:
            where = "this project" if target.names_cloud else "the state"
            suggestion = did_you_mean(name, (root.name for _, root in living))
            raise InvalidInput(Problem(f"There is no stack {name!r} in {where}.", suggestion=suggestion))
        if len(named) > 1:
            places = "; ".join(place_of(root) for _, root in named)
            message = f"There are {len(named)} stacks named {name!r}: {places}."
            raise InvalidInput(Problem(message, suggestion="Choose a cloud with --os-cloud."))
        yield named[0]


def place_of(root: RootStack) -> str:
    return f"{root.project_name or root.project_id} at {root.auth_url} {root.region}".rstrip()


def _log_in(target: Target) -> Login:
    async def run() -> Login:
        async with target.connect() as cloud:
            return cloud.login

    with ending_at_once():
        return asyncio.run(run())
