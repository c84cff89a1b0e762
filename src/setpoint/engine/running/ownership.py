"""Becoming the one process that may change a stack."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from enum import StrEnum

from setpoint.engine.pace import Pace
from setpoint.model.problems import SetpointError
from setpoint.model.records import RootStack
from setpoint.store.locks import Lock
from setpoint.store.store import Store

_HANDOVER_SECONDS = 180
_READER_SECONDS = 0.3


class Message(StrEnum):
    """What can be left in a running operation's inbox."""

    SUPERSEDE = "supersede"
    CANCEL = "cancel"


class StackBusy(SetpointError):
    pass


def live_root(store: Store, key: str) -> RootStack | None:
    return next(iter(store.roots(key=key, living=True)), None)


@asynccontextmanager
async def owning(
    store: Store, key: str, pace: Pace, message: Message | None, on_wait: Callable[[], None]
) -> AsyncIterator[Lock]:
    """Hold the stack's lock. A running owner is sent `message` and waited for; with none, it is an error."""
    lock, started, told = store.lock(key), time.monotonic(), None
    while not lock.acquire():
        waited = time.monotonic() - started
        # A reader holds the lock for an instant, to see whether anyone else does.
        if waited > (_HANDOVER_SECONDS if message else _READER_SECONDS):
            why = "has not stopped when asked" if message else "is running; wait for it, or cancel it"
            raise StackBusy(f"Another operation on this stack {why}.")
        if message and (root := live_root(store, key)) and told != (root.id, root.epoch):
            store.post(root, message)
            told = root.id, root.epoch
            on_wait()
        await asyncio.sleep(min(pace.inbox, 0.05))
    try:
        yield lock
    finally:
        lock.release()
