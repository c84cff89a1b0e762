"""Writes a running operation to the store, many steps to a commit.

Recording never waits. What matters is that all of it is durable before the cloud is changed again, so every
request that changes something awaits `flush` first. That commit also checks the claim's epoch.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Protocol

from setpoint.engine.state.tree import Tree
from setpoint.model.records import Event, NestedStack, ResourceInstance
from setpoint.store.claim import Claim
from setpoint.store.errors import StoreError
from setpoint.store.rows import Record

_LONGEST_DELAY = 0.05


def _key(record: Record) -> tuple[type, str]:
    return type(record), record.id


class Writer(Protocol):
    """The part of a `Journal` that takes records."""

    def put(self, record: Record) -> None: ...
    def drop(self, record: Record) -> None: ...
    def add_event(self, event: Event) -> None: ...


class Journal:
    def __init__(self, claim: Claim, tree: Tree, on_failure: Callable[[StoreError], None]) -> None:
        self._claim, self._tree, self._on_failure = claim, tree, on_failure
        self.meter = claim.meter
        self._put: dict[tuple[type, str], Record] = {}
        self._dropped: dict[tuple[type, str], Record] = {}
        self._ignored: set[str] = set()
        self._events: list[Event] = []
        self._awaited: list[asyncio.Future[None]] = []
        self._pending, self._urgent = asyncio.Event(), asyncio.Event()
        self._failure: StoreError | None = None

    def put(self, record: Record) -> None:
        if record.id not in self._ignored:
            self._dropped.pop(key := _key(record), None)
            self._put[key] = record
            self._changed(record)

    def _changed(self, record: Record) -> None:
        if isinstance(record, ResourceInstance | NestedStack):
            for stack in self._tree.outdate(record):
                if _key(stack) not in self._dropped:
                    self._put[_key(stack)] = stack
        self._pending.set()

    def ignore(self, record: Record) -> None:
        """Never store this record."""
        self._ignored.add(record.id)

    def drop(self, record: Record) -> None:
        self._put.pop(_key(record), None)
        self._dropped[_key(record)] = record
        self._changed(record)

    def add_event(self, event: Event) -> None:
        self._events.append(event)
        self._pending.set()

    def break_off(self, error: StoreError) -> None:
        """Fail the journal and stop the operation, because the state cannot be written or read."""
        self._failure = self._failure or error
        self._on_failure(self._failure)
        self._hurry()

    def _hurry(self) -> None:
        self._pending.set()
        self._urgent.set()

    async def flush(self) -> None:
        if not self._failure:
            self._awaited.append(committed := asyncio.get_running_loop().create_future())
            self._hurry()
            await committed
        if self._failure:
            raise self._failure

    def check_lock(self) -> None:
        try:
            self._claim.check_lock()
        except StoreError as error:
            self.break_off(error)
            raise

    @contextlib.asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """Run the writer for the block. No commit outlasts the block, so none outlasts the stack's lock."""
        writer = asyncio.create_task(self._keep_writing())
        try:
            yield
            await self.flush()
        finally:
            self._failure = self._failure or StoreError("The operation has ended.")
            self._hurry()
            await writer

    async def _keep_writing(self) -> None:
        while not self._failure:
            await self._pending.wait()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_DELAY):
                    await self._urgent.wait()
            self._pending.clear()
            self._urgent.clear()
            if not self._failure and (self._awaited or self._put or self._dropped or self._events):
                await self._commit()
        self._wake(self._awaited)

    async def _commit(self) -> None:
        awaited, self._awaited = self._awaited, []
        try:
            batch = self._claim.batch(self._put.values(), self._dropped.values(), self._events)
            self._put, self._dropped, self._events = {}, {}, []
            await asyncio.to_thread(self._claim.commit, batch)
        except (StoreError, TypeError, ValueError) as error:  # The last two: a type saved what is not JSON.
            self.break_off(error if isinstance(error, StoreError) else StoreError(f"Cannot store: {error}"))
        self._wake(awaited)

    @staticmethod
    def _wake(awaited: list[asyncio.Future[None]]) -> None:
        for committed in awaited:
            if not committed.done():
                committed.set_result(None)
