"""A session: a login to the cloud, the open state, and the engine that uses both."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from setpoint.client.signals import Signals
from setpoint.client.target import Target
from setpoint.engine.stacks import Stacks
from setpoint.model.callbacks import CallbackConfig
from setpoint.model.cloud import Login
from setpoint.model.operations import Operation
from setpoint.resources.catalog import Catalog
from setpoint.store.store import Store

log = logging.getLogger(__name__)

_NO_SIGNAL_URL = "Add --signal-url http://HOST:PORT, with an address of this machine that guests can reach."


@dataclass(frozen=True)
class Session:
    target: Target
    store: Store
    stacks: Stacks
    signals: Signals
    login: Login

    def last_operation(self, name: str) -> Operation | None:
        return self.store.read_stack(self.stacks.require(name)).operation


@asynccontextmanager
async def open_session(
    target: Target, signals: Signals, warn: Callable[[str], None] = log.warning
) -> AsyncIterator[Session]:
    async with target.connect() as cloud:
        if target.has_lost_state:
            warn(f"{target.state_file} is gone, but its key is there. Starting a new state.")
        with target.open_store() as store:
            listening = partial(signals.listening, store, catalog := Catalog())
            stacks = Stacks(
                store,
                cloud,
                catalog,
                target.pace,
                None,
                CallbackConfig(signals.url, advice=_NO_SIGNAL_URL),
                listening,
            )
            await stacks.tell_clouds_apart()
            yield Session(target, store, stacks, signals, cloud.login)
