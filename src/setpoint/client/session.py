"""A session: a login to the cloud, the open state, and the engine that uses both."""

import asyncio
import getpass
import logging
import platform
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from setpoint.client.policy import check_policy
from setpoint.client.signals import Signals
from setpoint.client.target import Target
from setpoint.engine.operations.queue import Locking
from setpoint.engine.stack_keys import choose_region
from setpoint.engine.stacks import Stacks
from setpoint.model.callbacks import CallbackConfig
from setpoint.model.cloud import Cloud, Login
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
    others: "Sessions"

    def last_operation(self, name: str) -> Operation | None:
        return self.store.read_stack(self.stacks.require(name)).operation

    async def of_stack(self, name: str) -> "Session":
        """The session for another stack of the stacks file."""
        return await self.others.open(self.target.for_stack(name))


class Sessions:
    """One command's sessions. They share the state, the listener for guests, and one login for each cloud."""

    def __init__(self, signals: Signals, warn: Callable[[str], None], exits: AsyncExitStack) -> None:
        self._signals, self._warn, self._exits, self._catalog = signals, warn, exits, Catalog()
        self._store: Store | None = None
        self._clouds: dict[tuple[str | None, bool], Cloud] = {}
        self._sessions: dict[str | None, Session] = {}
        self._opening, self._switching = asyncio.Lock(), asyncio.Lock()
        self._listener, self._owners = AsyncExitStack(), 0

    async def open(self, target: Target) -> Session:
        async with self._opening:
            if target.stack not in self._sessions:
                cloud = await self._connect(target)
                store, config = (
                    self._opened_store(target),
                    CallbackConfig(
                        self._signals.url, advice=_NO_SIGNAL_URL, listens_briefly=bool(self._signals.address)
                    ),
                )
                stacks = Stacks(
                    store, cloud, self._catalog, target.pace, None, config, partial(self._listening, store)
                )
                stacks.origin, stacks.locking = _origin(), Locking(target.lock_timeout, target.supersede)
                stacks.searched = f"this project, in the state {store.name}"
                if target.policy_command:
                    stacks.policy = partial(check_policy, target.policy_command, cloud.login)
                await stacks.tell_clouds_apart()
                self._sessions[target.stack] = Session(
                    target, store, stacks, self._signals, cloud.login, self
                )
        return self._sessions[target.stack]

    async def _connect(self, target: Target) -> Cloud:
        """Each stack gets a connection of its own, since an operation ties one to its claim."""
        key = target.os_cloud, target.cloud_is_declared
        if (first := self._clouds.get(key)) is None:
            cloud = self._clouds[key] = await self._exits.enter_async_context(target.connect())
            return cloud
        login, region = first.login, first.login.region
        if login.other_regions:
            region = choose_region(
                login, self._opened_store(target).roots(project_id=login.project_id), target.stack
            )
        return await self._exits.enter_async_context(first.another(region))

    def _opened_store(self, target: Target) -> Store:
        if self._store is None:
            if target.has_lost_state:
                self._warn(f"{target.state_file} is gone, but its key is there. Starting a new state.")
            self._store = self._exits.enter_context(target.open_store())
        return self._store

    @asynccontextmanager
    async def _listening(self, store: Store) -> AsyncIterator[None]:
        """Listen for guests while any of the stacks is being worked on."""
        async with self._switching:
            if not self._owners:
                await self._listener.enter_async_context(self._signals.listening(store, self._catalog))
            self._owners += 1
        try:
            yield
        finally:
            async with self._switching:
                self._owners -= 1
                if not self._owners:
                    await self._listener.aclose()


def _origin() -> str:
    """This account and machine, for a stack's history."""
    try:
        return f"{getpass.getuser()}@{platform.node()}"
    except (KeyError, OSError):  # A container may run as a user that has no name.
        return platform.node()


@asynccontextmanager
async def open_session(
    target: Target, signals: Signals, warn: Callable[[str], None] = log.warning
) -> AsyncIterator[Session]:
    async with AsyncExitStack() as exits:
        yield await Sessions(signals, warn, exits).open(target)
