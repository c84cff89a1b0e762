"""Runs the operations that are due, each in a thread with its own loop, so that no stack stalls another."""

import asyncio
import contextlib
import heapq
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import structlog

from setpoint.engine.operations.importing.shared_ownership import ChangedInHeat
from setpoint.engine.operations.queue import live_queue, next_to_run
from setpoint.engine.operations.runner import give_up
from setpoint.engine.stacks import Stacks
from setpoint.model.cloud import CloudError
from setpoint.model.operations import Operation, Phase
from setpoint.model.problems import InvalidInput
from setpoint.model.reasons import OWNER_DIED
from setpoint.model.records import RootStack, Status
from setpoint.model.values import Json
from setpoint.service.context import ServiceContext
from setpoint.service.trusts import NO_TRUST, log_in_under, revoke_released
from setpoint.store.errors import StoreError
from setpoint.store.locks import Lock
from setpoint.store.operations import Due
from setpoint.template.limits import enforcing

log = structlog.get_logger(__name__)

_MOST_STARTS = 10
"""An operation is given up after so many of its workers have died, since it may be crashing them."""
_LOGIN_PATIENCE = 3600


class Worker:
    def __init__(self, context: ServiceContext, wake_at: Callable[[str, float], None]) -> None:
        """`wake_at` is called from any thread, with a stack's key and the time at which it will be due."""
        self._context, self._wake_at = context, wake_at
        self._mutex, self._dispatching = threading.Lock(), threading.Lock()
        self._revoking = threading.Lock()
        self._threads: dict[str, threading.Thread] = {}
        self._stoppers: dict[str, Callable[[], object]] = {}
        self._put_off: set[str] = set()
        """The keys of the stacks that are left until the next recovery."""
        self._stopping = self._dispatch_requested = False
        self.ended: Counter[tuple[str, str]] = Counter()
        """How many operations have ended, by their action and their stack's status."""

    @property
    def running(self) -> int:
        return len(self._threads)

    def dispatch(self) -> None:
        """Start the operations that are due, up to the limits. Overlapping calls cause one more search."""
        self._dispatch_requested = True
        while self._dispatch_requested and self._dispatching.acquire(blocking=False):
            try:
                self._dispatch_requested = False
                self._begin_due(recovering=False)
            finally:
                self._dispatching.release()

    def recover(self) -> None:
        """Dispatch, and also take over what dead workers had begun and retry what was put off."""
        with self._dispatching:
            self._put_off.clear()
            self._begin_due(recovering=True)
        if self._dispatch_requested:
            self.dispatch()
        if self._context.store.operations.released_trusts() and not self._revoking.locked():
            # In a thread, so that a slow Keystone holds up no take-over.
            threading.Thread(target=self._revoke_released, daemon=True).start()

    def _revoke_released(self) -> None:
        """Revoke the trusts that commands and dead workers have left, or that Keystone was down for."""
        try:
            with self._revoking:
                revoke_released(self._context)
        except Exception as error:
            log_trouble("revoking trusts failed", error)

    def stop(self) -> None:
        """Record what is in flight, and leave every operation for the next worker."""
        with self._mutex:
            self._stopping, threads = True, list(self._threads.values())
            for stop in self._stoppers.values():
                stop()
        deadline = time.monotonic() + self._context.settings.shutdown_seconds
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _begin_due(self, *, recovering: bool) -> None:
        store, settings = self._context.store, self._context.settings
        if self._stopping or self.running >= settings.operations:
            return
        ready, busy = [], Counter[str]()
        for each in store.operations.due(time.time()):
            if each.key in self._threads or (
                each.running and (not recovering or store.lock(each.key).is_held())
            ):
                busy[each.project_id] += 1
            elif each.key not in self._put_off:
                ready.append(each)
        for each in in_fair_order(ready, busy, settings.operations_per_project):
            if self.running >= settings.operations:
                break
            if (lock := store.lock(each.key)).acquire():
                busy[each.project_id] += 1
                self._start(each.key, lock)

    def _start(self, key: str, lock: Lock) -> None:
        with self._mutex:
            if self._stopping:
                return lock.release()
            self._threads[key] = threading.Thread(target=self._in_thread, args=(key, lock), daemon=True)
            return self._threads[key].start()

    def _in_thread(self, key: str, lock: Lock) -> None:
        try:
            if not asyncio.run(self._run_next(key, lock)):
                self._put_off.add(key)
        except Exception as error:
            self._put_off.add(key)
            log_trouble("an operation is put off", error)
        finally:
            lock.release()
            with self._mutex:
                del self._threads[key]
        try:
            self.dispatch()
        except Exception as error:
            log_trouble("dispatching failed", error)

    async def _run_next(self, key: str, lock: Lock) -> bool:
        """Run the first operation in the stack's queue. Returns False if that is a command's to run."""
        store = self._context.store
        if (operation := next_to_run(live_queue(store, key))) is None:
            for orphan in store.operations.queue(key):  # Or the API would show it in progress for good.
                await give_up(store, store.roots(id=orphan.root_id)[0], lock, orphan, OWNER_DIED)
            return True
        if operation.by_command:
            return False
        [root] = store.roots(id=operation.root_id)
        structlog.contextvars.bind_contextvars(
            request_id=operation.request_id,
            stack_id=root.id,
            project_id=root.project_id,
            action=operation.action_name,
        )
        trust, began = operation.trust or store.operations.trust(root.id), time.monotonic()
        beginning = (
            "is woken"
            if operation.phase is Phase.WAITING
            else "is taken over"
            if operation.starts
            else "begins"
        )
        log.info(f"an operation {beginning}")
        if refusal := await self._run(root, lock, operation, trust):
            await give_up(store, root, lock, operation, refusal)
        if operation.phase is Phase.WAITING and operation.wake_at:
            log.info("an operation waits")
            self._wake_at(key, operation.wake_at)
        elif operation.phase is Phase.ENDED:
            [root] = store.roots(id=root.id)
            log.info("an operation has ended", status=root.state, seconds=round(time.monotonic() - began, 3))
            with self._mutex:
                failed = operation.target and not operation.succeeded  # That leaves the root's status alone.
                self.ended[operation.action_name, (Status.FAILED if failed else root.status).value] += 1
            revoke_released(self._context, root.id)
        return True

    async def _run(self, root: RootStack, lock: Lock, operation: Operation, trust: Json) -> str | None:
        """Log in with the trust and run the operation. Returns the reason, if it cannot be run."""
        context = self._context
        if root.deleted_at:
            return "The stack has been deleted."
        if operation.starts >= _MOST_STARTS:
            return f"Given up, after {operation.starts} workers died while they ran it."
        if trust is None:
            return NO_TRUST
        async with contextlib.AsyncExitStack() as contexts:
            try:
                cloud = await contexts.enter_async_context(log_in_under(context, trust, root))
            except (InvalidInput, CloudError) as error:
                since = operation.deadline or operation.created_at
                if isinstance(error, InvalidInput) or time.time() - since > _LOGIN_PATIENCE:
                    return f"Cannot act for the user: {error}"
                raise
            contexts.enter_context(enforcing(context.settings.limits_for(root.project_id)))
            callback_config = context.settings.callback_config
            callback_config = replace(
                callback_config, signal_url=operation.signal_url or callback_config.signal_url
            )
            stacks = Stacks(
                context.store, cloud, context.catalog, context.pace, callback_config=callback_config
            )
            contexts.enter_context(self._stoppable(root.key, stacks))
            with contextlib.suppress(ChangedInHeat):  # The operation has then been given up.
                await stacks.run(root, lock, operation, may_park=True)
        return None

    @contextlib.contextmanager
    def _stoppable(self, key: str, stacks: Stacks) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        with self._mutex:
            self._stoppers[key] = lambda: loop.call_soon_threadsafe(
                stacks.interrupt, "the worker is shutting down"
            )
            if self._stopping:
                self._stoppers[key]()
        try:
            yield
        finally:
            with self._mutex:
                del self._stoppers[key]


def in_fair_order(ready: Sequence[Due], busy: Counter[str], most: int) -> Iterator[Due]:
    """Yield the oldest stack of the project with the fewest running, as the caller updates `busy`."""
    by_project: dict[str, deque[tuple[int, Due]]] = defaultdict(deque)
    for age, each in enumerate(ready):
        by_project[each.project_id].append((age, each))
    turns = sorted((busy[project], stacks[0][0], project) for project, stacks in by_project.items())
    while turns:
        *_, project = heapq.heappop(turns)
        if busy[project] < most:
            yield (stacks := by_project[project]).popleft()[1]
            if stacks:
                heapq.heappush(turns, (busy[project], stacks[0][0], project))


def log_trouble(event: str, error: Exception) -> None:
    """Log an error. The text of an unexpected exception is left out, since it may hold a secret."""
    if isinstance(error, StoreError | CloudError):
        log.warning(event, reason=str(error))
    else:
        log.exception(event)
