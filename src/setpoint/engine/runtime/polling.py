"""One poller for all the pending objects of a kind."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from setpoint.engine.runtime.pace import Pace
from setpoint.model.cloud import Cloud, CloudError, Unavailable
from setpoint.model.polling import poll_interval
from setpoint.model.steps import Watch
from setpoint.model.values import Json

T = TypeVar("T")

_WORTH_A_LISTING = 2
_TOLERATED_ERRORS = 3


@dataclass(eq=False)
class _Wait:
    object_id: str
    ready: Callable[[Json], bool]
    future: asyncio.Future[Json]
    since: float
    due: float
    errors: int = 0


class Poller:
    def __init__(self, cloud: Cloud, pace: Pace) -> None:
        self._cloud, self._pace = cloud, pace
        self._waits: dict[Watch, list[_Wait]] = {}
        self._pollers: dict[Watch, asyncio.Task[None]] = {}
        self._callers: set[object] = set()
        self._refusals: Counter[Watch] = Counter()

    def until(self, watch: Watch, object_id: str, ready: Callable[[Json], bool]) -> asyncio.Future[Json]:
        now, future = time.monotonic(), asyncio.get_running_loop().create_future()
        self._waits.setdefault(watch, []).append(
            _Wait(object_id, ready, future, now, now + self._pace.first_poll)
        )
        if watch not in self._pollers:
            self._pollers[watch] = asyncio.create_task(self._keep_polling(watch))
        return future

    def is_calling(self) -> bool:
        """Whether the current task is one that polls."""
        return asyncio.current_task() in self._callers

    def close(self) -> None:
        for poller in self._pollers.values():
            poller.cancel()

    async def _keep_polling(self, watch: Watch) -> None:
        rest = self._pace.first_poll
        while self._waits[watch]:
            await asyncio.sleep(rest)
            started = time.monotonic()
            # A copy, since a wait that begins during the listing must not be given its older answer.
            waits = [wait for wait in self._waits[watch] if not wait.future.done()]
            self._waits[watch] = list(waits)
            if due := [wait for wait in waits if wait.due <= started]:
                listed = await self._listing(watch, waits) if len(due) >= _WORTH_A_LISTING else {}
                if listed is not None:
                    polled = [wait for wait in waits if wait.due <= started or wait.object_id in listed]
                    await asyncio.gather(*(self._poll(watch, wait, listed) for wait in polled))
            # Poll a slow cloud less often, but rest at most `slowest_poll`: it may soon recover.
            took = time.monotonic() - started
            rest = poll_interval(took, self._pace.first_poll, self._pace.slowest_poll)
        del self._pollers[watch]

    async def _listing(self, watch: Watch, waits: list[_Wait]) -> Mapping[str, Json] | None:
        """None if the service turns requests away, so that asking for each would only add to its load."""
        if watch.many is None:
            return {}
        try:
            return await self._call(watch.many(self._cloud, [wait.object_id for wait in waits]))
        except Unavailable:
            self._refusals[watch] += 1
            return None if self._refusals[watch] % _TOLERATED_ERRORS else {}  # It may limit only listings.
        except Exception:
            return {}  # Each is then asked for by itself, and any error reaches the step that waits.

    async def _call(self, asking: Awaitable[T]) -> T:
        self._callers.add(task := asyncio.current_task())
        try:
            return await asking
        finally:
            self._callers.discard(task)

    async def _poll(self, watch: Watch, wait: _Wait, listed: Mapping[str, Json]) -> None:
        try:
            found = listed.get(wait.object_id) or await self._call(watch.one(self._cloud, wait.object_id))
        except CloudError as error:
            wait.errors += not error.is_outage
            if wait.errors >= _TOLERATED_ERRORS:
                _fail(wait, error)
        except Exception as error:
            _fail(wait, error)
        else:
            wait.errors = 0
            _offer(wait, found)
        now = time.monotonic()
        wait.due = now + self._pace.poll_after(now - wait.since)


def _offer(wait: _Wait, found: Json) -> None:
    try:
        if not wait.future.done() and wait.ready(found):
            wait.future.set_result(found)
    except Exception as error:
        _fail(wait, error)


def _fail(wait: _Wait, error: Exception) -> None:
    if not wait.future.done():
        wait.future.set_exception(error)
