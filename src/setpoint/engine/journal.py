"""Writes a running operation to the store, many steps to a commit.

Recording never waits. What matters is that all of it is durable before the cloud is changed again, so every
request that changes something awaits `flush` first. That commit also checks the claim's epoch.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from setpoint.model.records import Event
from setpoint.store.claim import Claim
from setpoint.store.errors import StoreError
from setpoint.store.rows import Record

_LONGEST_DELAY = 0.05


class Journal:
    def __init__(self, claim: Claim, on_failure: Callable[[StoreError], None]) -> None:
        self._claim, self._on_failure = claim, on_failure
        self._put: dict[str, Record] = {}
        self._dropped: dict[str, Record] = {}
        self._ignored: set[str] = set()
        self._events: list[Event] = []
        self._awaited: list[asyncio.Future[None]] = []
        self._urgent = asyncio.Event()
        self._failure: StoreError | None = None

    def put(self, record: Record) -> None:
        if record.id not in self._ignored:
            self._dropped.pop(record.id, None)
            self._put[record.id] = record

    def ignore(self, record: Record) -> None:
        """Never store this record."""
        self._ignored.add(record.id)

    def drop(self, record: Record) -> None:
        self._put.pop(record.id, None)
        self._dropped[record.id] = record

    def add_event(self, event: Event) -> None:
        self._events.append(event)

    async def flush(self) -> None:
        if not self._failure:
            self._awaited.append(committed := asyncio.get_running_loop().create_future())
            self._urgent.set()
            await committed
        if self._failure:
            raise self._failure

    @contextlib.asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """No commit outlasts the block, and so the lock under which it runs."""
        writer = asyncio.create_task(self._keep_writing())
        try:
            yield
            await self.flush()
        finally:
            self._failure = self._failure or StoreError("The operation has ended.")
            self._urgent.set()
            await writer

    async def _keep_writing(self) -> None:
        while not self._failure:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_LONGEST_DELAY):
                    await self._urgent.wait()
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
            self._failure = error if isinstance(error, StoreError) else StoreError(f"Cannot store: {error}")
            self._on_failure(self._failure)
        self._wake(awaited)

    @staticmethod
    def _wake(awaited: list[asyncio.Future[None]]) -> None:
        for committed in awaited:
            if not committed.done():
                committed.set_result(None)
