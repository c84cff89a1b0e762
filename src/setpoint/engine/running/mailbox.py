"""Waiting for signals. All the waits of an operation share one poll of the store."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from setpoint.engine.reading import Setting
from setpoint.engine.running.brake import Brake, Stopped
from setpoint.engine.running.journal import Journal
from setpoint.engine.running.waiter import Waiter
from setpoint.model.callbacks import GaveUp, Signal
from setpoint.model.cloud import Cloud
from setpoint.model.steps import Watch
from setpoint.model.values import Json


class Mailbox:
    def __init__(self, setting: Setting, journal: Journal, brake: Brake) -> None:
        self._guests, self._journal, self._brake = setting.store.guests, journal, brake
        self._grace, pace = setting.pace.after_failure, setting.pace
        self._waiter = Waiter(
            setting.cloud, replace(pace, first_poll=min(pace.first_poll, pace.inbox), slowest_poll=pace.inbox)
        )
        self._watch = Watch(self._count, self._counts)
        self._failure: tuple[str, float] | None = None

    def note_failure(self, path: str) -> None:
        """The operation cannot succeed any more, and the guests that it waits for may never start."""
        self._failure = self._failure or (path, time.monotonic() + self._grace)

    async def until(
        self, key: str, topic: str, enough: Callable[[Sequence[Signal]], bool], deadline: float | None = None
    ) -> Sequence[Signal] | None:
        """The signals, once they are enough. None at the deadline."""
        seen: Json = None
        signals: Sequence[Signal] | None = None

        def ready(count: Json) -> bool:
            nonlocal seen, signals
            if count != seen:
                seen, found = count, self._guests.signals(key, topic)
                if enough(found):
                    signals = found
                    return True
            if self._brake.eased:
                raise Stopped(self._brake.eased)
            if self._failure and time.monotonic() > self._failure[1]:
                raise GaveUp(f"Stopped waiting, since {self._failure[0]} failed")
            return deadline is not None and time.time() > deadline

        await self._journal.flush()  # What the sender needs is then stored, and what was discarded is gone.
        try:
            if not ready([]):
                await self._brake.wait(self._waiter.until(self._watch, key, ready))
        except Stopped:
            if self._brake.expired:
                raise GaveUp(f"The operation {self._brake.reason}") from None
            raise
        return signals

    def close(self) -> None:
        self._waiter.close()

    async def _counts(self, _cloud: Cloud, keys: Sequence[str]) -> Mapping[str, Json]:
        return await asyncio.to_thread(self._guests.counts, keys)

    async def _count(self, cloud: Cloud, key: str) -> Json:
        return (await self._counts(cloud, [key]))[key]
