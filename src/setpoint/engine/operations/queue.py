"""Taking a stack's lock, and a command's place in the stack's queue.

The holder of the stack's lock runs its queue in order. An operation that a command submitted is run by that
command alone, and counts for as long as the command holds a lock that is named after it.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress

from setpoint.engine.runtime.pace import Pace
from setpoint.model.operations import Cancel, MarkUnhealthy, Operation, Phase, Scale
from setpoint.model.problems import SetpointError
from setpoint.model.records import RootStack
from setpoint.store.errors import StoreError
from setpoint.store.locks import Lock
from setpoint.store.store import Store

_HANDOVER_SECONDS = 180
_READER_SECONDS = 0.3
"""How long to retry for a lock, which a reader may hold for an instant to see whether it is free."""


class StackBusy(SetpointError):
    def __init__(self, why: str = "is running; wait for it, or cancel it") -> None:
        super().__init__(f"Another operation on this stack {why}.")


def live_root(store: Store, key: str) -> RootStack | None:
    return next(iter(store.roots(key=key, living=True)), None)


def is_orphan(store: Store, operation: Operation) -> bool:
    """Whether the operation's command has died. Only the holder of the stack's lock can tell."""
    return operation.by_command and not _command_lock(store, operation).is_held()


def live_queue(store: Store, key: str) -> list[Operation]:
    """The stack's queue without the operations of dead commands. The caller must hold the stack's lock."""
    return [each for each in store.operations.queue(key) if not is_orphan(store, each)]


def next_to_run(queue: Sequence[Operation]) -> Operation | None:
    """The first, except that a cancel goes ahead of the signals and marks that waited for what it cancels.

    Its rollback would otherwise undo them.
    """
    for each in queue:
        if isinstance(each.action, Cancel):
            return each
        if each.phase is not Phase.QUEUED or not isinstance(each.action, Scale | MarkUnhealthy):
            break
    return next(iter(queue), None)


def is_deferrable(operation: Operation) -> bool:
    """Whether it is a scaling signal that is not waiting. A command runs those after its own work."""
    return isinstance(operation.action, Scale) and operation.phase is not Phase.WAITING


@asynccontextmanager
async def if_free(store: Store, key: str) -> AsyncIterator[Lock]:
    """Hold the stack's lock, or raise `StackBusy`."""
    lock, started = store.lock(key), time.monotonic()
    while not lock.acquire():
        if time.monotonic() - started > _READER_SECONDS:
            raise StackBusy
        await asyncio.sleep(0.02)
    try:
        yield lock
    finally:
        lock.release()


@asynccontextmanager
async def taking_turn(
    store: Store,
    pace: Pace,
    operation: Operation,
    run_earlier: Callable[[Operation, Lock], Awaitable[object]],
    on_wait: Callable[[], None],
) -> AsyncIterator[Lock]:
    """Hold the stack's lock for a command, once only scalings are ahead of its operation.

    If others are ahead, the operation is submitted, which stops them. A service's operations that no worker
    has reached are closed by `run_earlier`. The operation is withdrawn unless the block begins it.
    """
    key, lock = operation.stack_key, store.lock(operation.stack_key)
    deadline, submitted = time.monotonic() + _HANDOVER_SECONDS, False
    with ExitStack() as held:
        held.callback(lock.release)
        while True:
            is_ours = lock.is_ours() or lock.acquire()
            ahead = _ahead_of(store, operation) if is_ours else None
            if is_ours and not ahead:
                break
            if not submitted and (root := live_root(store, key)):
                held.enter_context(_submitted(store, root, operation))
                submitted = True
                on_wait()
            if ahead and not ahead.by_command:
                await run_earlier(ahead, lock)
                continue
            if is_ours:
                lock.release()
            if time.monotonic() > deadline:
                raise StackBusy("has not stopped when asked")
            await asyncio.sleep(min(pace.store_poll, 0.05))
        yield lock


def _ahead_of(store: Store, operation: Operation) -> Operation | None:
    first = next_to_run([each for each in live_queue(store, operation.stack_key) if not is_deferrable(each)])
    return None if first is None or first.id == operation.id else first


@contextmanager
def _submitted(store: Store, root: RootStack, operation: Operation) -> Iterator[None]:
    (alive := _command_lock(store, operation)).acquire()
    try:
        store.operations.submit(root, operation)
        yield
    finally:
        alive.release(for_good=True)
        with suppress(StoreError):  # An orphan is dropped by the stack's next owner.
            store.operations.withdraw(operation.id)


def _command_lock(store: Store, operation: Operation) -> Lock:
    return store.lock(f"command-{operation.id}")
