"""Waiting for signals and for times, and parking an operation that has nothing else left to do.

Parking ends every such wait with `Parked`, and lets all other work run to its end. What is in progress stays
so, and the run that follows the wake-up carries on from the stored instances.
"""

import asyncio
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from setpoint.engine.runtime.cancellation import CancellationToken, Parked, Stopped, resolved_after
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.journal import Journal
from setpoint.engine.runtime.polling import Poller
from setpoint.engine.runtime.retries import Retrier
from setpoint.model.callbacks import GaveUp, Signal
from setpoint.model.cloud import Cloud
from setpoint.model.steps import Watch
from setpoint.model.values import Json

T = TypeVar("T")

_NO_SIGNALS = [0, 0]


class Waits:
    def __init__(
        self, engine: EngineContext, journal: Journal, cancellation: CancellationToken, retrier: Retrier
    ) -> None:
        self._guests, self._root, self._pace = engine.store.guests, engine.tree.root, engine.pace
        self._journal, self._cancellation, self._retrier = journal, cancellation, retrier
        every = self._pace.store_poll
        polling = replace(self._pace, first_poll=min(self._pace.first_poll, every), slowest_poll=every)
        self._poller, self._watch = Poller(engine.cloud, polling), Watch(self._count, self._counts)
        self._failure: tuple[str, float] | None = None
        self._waiting: dict[object, asyncio.Future[Any]] = {}
        """The future that each waiting task awaits."""
        self._moments: dict[object, float] = {}
        """The times at which the operation has to be running."""
        self._wake_at = math.inf
        self._seen: dict[str, Json] = {}
        """By instance id, the count of signals that a parked wait last saw."""

    @property
    def parked(self) -> bool:
        return self._retrier.parked

    def note_failure(self, path: str) -> None:
        """Note a failure. Waits for signals then end soon, since their guests may never start."""
        self._failure = self._failure or (path, time.monotonic() + self._pace.after_failure)

    async def for_signals(
        self, key: str, topic: str, enough: Callable[[Sequence[Signal]], bool], deadline: float | None = None
    ) -> Sequence[Signal] | None:
        """Wait until the signals are `enough`, and return them, or None at the deadline."""
        seen: Json = None
        signals: Sequence[Signal] | None = None

        def ready(count: Json) -> bool:
            nonlocal seen, signals
            if count != seen:
                seen, found = count, self._guests.signals(key, topic)
                if enough(found):
                    signals = found
                    return True
            if self._cancellation.draining:
                raise Stopped(self._cancellation.draining)
            if self._failure and time.monotonic() > self._failure[1]:
                raise GaveUp(f"Stopped waiting, since {self._failure[0]} failed")
            return deadline is not None and time.time() > deadline

        await self._journal.flush()  # What the sender needs is then stored, and what was discarded is gone.
        try:
            if not ready(_NO_SIGNALS):
                await self._wait(self._poller.until(self._watch, key, ready), deadline or math.inf)
        except Parked:
            # Of two waits that saw different counts, one has yet to look again.
            self._seen[key] = seen if self._seen.get(key, seen) == seen else None
            raise
        except Stopped:
            if self._cancellation.expired:
                raise GaveUp(f"The operation {self._cancellation.expired}") from None
            raise
        return signals

    async def until(self, moment: float) -> None:
        with resolved_after(moment - time.time()) as future:
            await self._wait(future, moment)

    async def _wait(self, future: asyncio.Future[T], moment: float) -> T:
        task = asyncio.current_task()
        self._waiting[task], self._moments[task] = future, moment
        try:
            if self.parked:
                future.cancel()
                raise Parked
            return await self._cancellation.wait(future)
        except Parked:
            self._wake_at = min(self._wake_at, moment)
            raise
        finally:
            del self._waiting[task], self._moments[task]

    @contextmanager
    def timing_out(self, deadline: float) -> Iterator[None]:
        """Register a timeout for the block. A parked operation is woken before it, to report it."""
        key = object()
        self._moments[key] = deadline - self._pace.shortest_park
        try:
            yield
        finally:
            moment = self._moments.pop(key)
            self._wake_at = min(self._wake_at, moment) if self.parked else self._wake_at

    async def park_when_idle(self) -> None:
        was_idle = False
        while True:
            await asyncio.sleep(self._pace.store_poll)
            is_idle = self._is_idle()
            if was_idle and is_idle:
                break
            was_idle = is_idle
        self._retrier.parked = True
        for future in self._waiting.values():
            if not future.done():
                future.set_exception(Parked())

    def _is_idle(self) -> bool:
        if not self._waiting or self._failure or not self._retrier.is_held_up_by(self._waiting.keys()):
            return False
        return min(self._moments.values()) > time.time() + self._pace.shortest_park

    def wake_up(self) -> tuple[float, int]:
        """When a parked operation is to be woken, and the count of its stack's signals that it has seen."""
        total = self._guests.total(self._root)
        missed = self._guests.counts(list(self._seen)) != self._seen
        return time.time() if missed else self._wake_at, total

    def close(self) -> None:
        self._poller.close()

    async def _counts(self, _cloud: Cloud, keys: Sequence[str]) -> Mapping[str, Json]:
        return await asyncio.to_thread(self._guests.counts, keys)

    async def _count(self, cloud: Cloud, key: str) -> Json:
        return (await self._counts(cloud, [key]))[key]
