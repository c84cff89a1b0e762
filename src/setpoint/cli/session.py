"""The engine, logged in, with the state open."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from setpoint.cli.interrupts import ending_at_once
from setpoint.cli.output import say
from setpoint.cli.signals import Signals
from setpoint.cli.target import Target
from setpoint.engine.stacks import Stacks
from setpoint.model.callbacks import Venue
from setpoint.model.records import Operation
from setpoint.resources.catalog import Catalog
from setpoint.store.store import Store

T = TypeVar("T")


@dataclass(frozen=True)
class Session:
    target: Target
    store: Store
    stacks: Stacks
    signals: Signals

    def last_operation(self, name: str) -> Operation | None:
        return self.store.snapshot(self.stacks.require(name)).operation


@asynccontextmanager
async def open_session(target: Target, signals: Signals) -> AsyncIterator[Session]:
    async with target.connect() as cloud:
        if target.has_lost_state:
            say(
                f"warning: {target.state_file} is gone, but its key is there. Starting a new state.", err=True
            )
        with target.open_store() as store:
            listening = partial(signals.listening, store, catalog := Catalog())
            stacks = Stacks(store, cloud, catalog, target.pace, None, Venue(signals.url), listening)
            await stacks.tell_clouds_apart()
            yield Session(target, store, stacks, signals)


def with_engine(
    target: Target,
    work: Callable[[Session], Awaitable[T]],
    if_login_fails: Callable[[], None] | None = None,
    signals: Signals | None = None,
) -> T:
    opened = False

    async def run() -> T:
        nonlocal opened
        async with open_session(target, signals or Signals()) as session:
            opened = True
            return await work(session)

    with ending_at_once():
        try:
            return asyncio.run(run())
        finally:
            if if_login_fails and not opened:
                if_login_fails()
