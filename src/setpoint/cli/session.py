"""The engine, logged in, with the state open."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from setpoint.cli.interrupts import ending_at_once
from setpoint.cli.signals import Signals
from setpoint.cli.target import Target
from setpoint.model.callbacks import Venue
from setpoint.model.records import Operation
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
