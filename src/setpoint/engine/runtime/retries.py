"""Repeats a step that was refused for the moment, or that got no answer."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from collections.abc import Set as AbstractSet
from contextlib import contextmanager
from functools import partial
from typing import TypeAlias, TypeVar

from setpoint.engine.runtime.cancellation import CancellationToken, Parked
from setpoint.engine.runtime.pace import Pace
from setpoint.model.cloud import CloudError, NoAnswer, Unavailable
from setpoint.model.steps import Blocked, Busy

T = TypeVar("T")
MakeRoom: TypeAlias = Callable[[Blocked], Awaitable[None]]

_UNANSWERED_TRIES = 5


class Retrier:
    """Retries steps. It tracks those that run, since a blocked one waits only while others may unblock it."""

    def __init__(self, cancellation: CancellationToken, pace: Pace) -> None:
        self._cancellation, self._pace = cancellation, pace
        self._advancing: set[object] = set()
        self._blocked: set[object] = set()
        self._finished = 0
        self.parked = False
        """Whether the operation is being parked. A blocked step then raises `Parked` too."""

    def is_held_up_by(self, waiting: AbstractSet[object]) -> bool:
        """Whether all progress depends on these waiting tasks."""
        return self._advancing <= waiting and bool(self._advancing or not self._blocked)

    def advancing(self) -> None:
        """Count the calling step as making progress: it is no longer blocked."""
        self._advancing.add(asyncio.current_task())

    @contextmanager
    def standing_by(self) -> Iterator[None]:
        """Do not count the calling step as progress: its guest may be waiting for a blocked step."""
        task = asyncio.current_task()
        self._advancing.discard(task)
        try:
            yield
        finally:
            self._advancing.add(task)

    async def run(
        self,
        step: Callable[[], Awaitable[T]],
        waiting: Callable[[str], None],
        *,
        make_room: MakeRoom | None = None,
        retry_blocked: bool = True,
    ) -> T:
        """Run a step, and repeat it after an outage, `Busy` and, if `retry_blocked`, `Blocked`.

        `make_room` is given the refusal once the operation has no other work that could clear the way.
        """
        task, unanswered = asyncio.current_task(), 0
        busy_since: float | None = None
        failing_since: float | None = None
        blockage = _Blockage()
        self._advancing.add(task)
        try:
            while True:
                self._cancellation.check()
                finished_before = self._finished
                try:
                    result = await step()
                except (NoAnswer, Unavailable) as error:
                    unanswered, failing_since = unanswered + 1, failing_since or time.monotonic()
                    if unanswered >= _UNANSWERED_TRIES and not self._may_pass(error, failing_since):
                        raise
                    waiting(str(error))
                    await self._cancellation.sleep(self._pace.first_poll * 2 ** min(unanswered, 5))
                except Busy as error:
                    busy_since = busy_since or time.monotonic()
                    if (waited := time.monotonic() - busy_since) > self._pace.busy:
                        raise
                    waiting(str(error))
                    await self._cancellation.sleep(self._pace.poll_after(4 * waited))
                except Blocked as error:
                    self._advancing.discard(task)
                    if not retry_blocked:
                        raise
                    waiting(str(error))
                    blockage.clear = partial(make_room, error) if make_room else None
                    if not await self._worth_another_try(blockage, finished_before):
                        raise
                else:
                    self._finished += 1
                    return result
        finally:
            self._advancing.discard(task)

    def _may_pass(self, error: CloudError, since: float) -> bool:
        """Whether to go on with a step whose login, or whose request that is not repeatable, keeps failing.

        502 and 503 are the cloud's condition. A 500 may be the request's own doing, and after a timeout each
        try may yet land.
        """
        if isinstance(error, Unavailable) or error.status in (502, 503):
            return True
        return error.status == 500 and time.monotonic() - since < self._pace.busy

    async def other_work(self) -> bool:
        """Wait until another step has finished. False if none is left that could."""
        task, blockage, finished_before = asyncio.current_task(), _Blockage(), self._finished
        self._advancing.discard(task)
        try:
            while await self._worth_another_try(blockage, finished_before):
                if self._finished != finished_before:
                    return True
            return False
        finally:
            self._advancing.add(task)

    async def _worth_another_try(self, blockage: "_Blockage", finished_before: int) -> bool:
        self._blocked.add(task := asyncio.current_task())
        try:
            return await self._wait_for_change(blockage, finished_before)
        finally:
            self._blocked.discard(task)

    async def _wait_for_change(self, blockage: "_Blockage", finished_before: int) -> bool:
        while True:
            await self._cancellation.sleep(self._pace.poll_after(4 * (time.monotonic() - blockage.since)))
            if self._finished != finished_before:
                blockage.idle_since = None
                return True
            if self._advancing:
                continue
            if self.parked:
                raise Parked
            if blockage.clear:
                await asyncio.ensure_future(blockage.clear())  # Its steps count as those of another task.
            blockage.idle_since = blockage.idle_since or time.monotonic()
            return (
                self._finished != finished_before
                or time.monotonic() - blockage.idle_since <= self._pace.blocked
            )


class _Blockage:
    def __init__(self) -> None:
        self.clear: Callable[[], Awaitable[None]] | None = None
        self.since = time.monotonic()
        self.idle_since: float | None = None
        """When the operation ran out of other work."""
