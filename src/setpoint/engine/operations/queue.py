"""Taking a stack's lock, and a command's place in the stack's queue.

The holder of the stack's lock runs its queue in order. An operation that a command submitted is run by that
command alone, and counts for as long as the command holds a lock that is named after it.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass

from setpoint.engine.runtime.pace import Pace
from setpoint.model.operations import Act, Cancel, MarkUnhealthy, Operation, Phase, Scale, UpdateNested
from setpoint.model.problems import SetpointError
from setpoint.model.records import RootStack
from setpoint.model.values import timestamp
from setpoint.store.errors import StoreError
from setpoint.store.locks import Lock
from setpoint.store.store import Store

_BUSY = "Another operation on this stack is running"
_HANDOVER_SECONDS = 180
_READER_SECONDS = 0.3
"""How long to retry for a lock, which a reader may hold for an instant to see whether it is free."""


class StackBusy(SetpointError):
    @classmethod
    def of(cls, store: Store, key: str) -> "StackBusy":
        """The error that names who has the stack. An edit, or a command that is starting, has no record."""
        for each in store.operations.queue(key):
            if each.phase is not Phase.QUEUED or not is_deferrable(each):
                entry = each.entry
                who = "".join(
                    [f" by {entry.user}" * bool(entry.user), f" from {entry.origin}" * bool(entry.origin)]
                )
                return cls(f"{_BUSY}: {each.title}{who}, since {timestamp(entry.time)}.")
        return cls(f"{_BUSY}.")


@dataclass(frozen=True)
class Locking:
    """What a command does about a stack that another operation has. By default it is refused."""

    timeout_minutes: float = 0
    """How long to wait for that operation to end."""
    supersede: bool = False
    """Stop it instead."""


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
    for place, each in enumerate(queue):
        if isinstance(each.action, Cancel):
            return each if all(lets_pass(one, each.target) for one in queue[:place]) else queue[0]
    return next(iter(queue), None)


def lets_pass(operation: Operation, target: str) -> bool:
    """Whether a cancel for this target goes ahead of the operation."""
    of_another = isinstance(operation.action, UpdateNested) and target not in ("", operation.target)
    is_signal = isinstance(operation.action, Scale | Act | MarkUnhealthy)
    return operation.phase is Phase.QUEUED and (is_signal or of_another)


def is_deferrable(operation: Operation) -> bool:
    """Whether it is a signal's, and is not waiting. A command runs those after its own work."""
    return isinstance(operation.action, Scale | Act) and operation.phase is not Phase.WAITING


def others(store: Store, key: str) -> list[Operation]:
    """The queued operations other than scalings. The caller must hold the stack's lock."""
    return [each for each in live_queue(store, key) if not is_deferrable(each)]


@asynccontextmanager
async def when_free(
    store: Store, pace: Pace, key: str, minutes: float, on_wait: Callable[[str], None], *, idle: bool
) -> AsyncIterator[Lock]:
    """Hold the stack's lock, or raise `StackBusy` after this many minutes.

    With `idle`, the stack must have no queued or parked operation either, which holds no lock.
    """
    lock, started, told = store.lock(key), time.monotonic(), False
    try:
        while not lock.acquire() or (idle and others(store, key)):
            lock.release()
            if (waited := time.monotonic() - started) > max(_READER_SECONDS, 60 * minutes):
                raise StackBusy.of(store, key)
            if waited > _READER_SECONDS and not told:
                told = True
                on_wait(str(StackBusy.of(store, key)))
            await asyncio.sleep(pace.store_poll if told else 0.02)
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
                raise StackBusy(f"{StackBusy.of(store, key)} It has not stopped when asked.")
            await asyncio.sleep(min(pace.store_poll, 0.05))
        yield lock


def _ahead_of(store: Store, operation: Operation) -> Operation | None:
    first = next_to_run(others(store, operation.stack_key))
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
