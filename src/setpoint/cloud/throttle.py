"""Slows down all the requests to a service together, when it fails or limits their rate.

After a failure they queue, and one at a time is let through to try. Once it answers again they follow each
other at an interval, which every refusal lengthens and every answer shortens.
"""

import asyncio
import time
from collections import deque

from setpoint.cloud.pace import RequestPace
from setpoint.model.cloud import CloudError, Unavailable

_PUSHBACKS = (502, 503)
_FAULTS_IN_A_ROW = 3
"""Any other failure may be one object's or one back end's, so only this many in a row hold up the rest."""
_SLOWER, _FASTER = 1.5, 0.95
"""Under a steady rate limit, these settle where about one request in nine is refused."""


def is_pushback(error: CloudError) -> bool:
    return isinstance(error, Unavailable) or error.status in _PUSHBACKS


class Throttle:
    def __init__(self, pace: RequestPace) -> None:
        self._pace = pace
        self._queue: deque[tuple[asyncio.Future[None], bool]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._interval = self._opens_at = self._failed_at = self._counted_at = 0.0
        self._asked_until = 0.0
        """The end of the pause that `Retry-After` has asked for."""
        self._failures = 0
        """Since the last answer. Requests that were in flight together count as one."""
        self._refused: set[str] = set()
        self._error: CloudError | None = None
        self._since = 0.0
        self.is_answering = False
        """Whether the last request that ended got an answer."""

    @property
    def is_open(self) -> bool:
        return not (self._interval or self._failures >= _FAULTS_IN_A_ROW or self._queue)

    @property
    def failing_since(self) -> float | None:
        """When its current outage began. None if it has answered, or has not been tried for a while."""
        is_current = time.monotonic() < max(self._failed_at + self._pace.patience / 4, self._opens_at + 1)
        return self._since if self._error and is_current else None

    @property
    def is_hopeless(self) -> bool:
        """Whether a request that gives up after `patience` has to."""
        since = self.failing_since
        return since is not None and max(time.monotonic(), self._opens_at) >= since + self._pace.patience

    def verdict(self) -> Unavailable:
        """The error for a request that gives up unsent."""
        assert self._error
        return Unavailable(self._error.message, self._error.status, "", self._error.request_id)

    def turn(self, *, patient: bool) -> asyncio.Future[None]:
        """A place in the queue. Unless it is `patient`, it fails once waiting is hopeless."""
        future: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._queue.append((future, patient))
        if self._timer is None:
            self._admit()
        return future

    def answered(self, url: str) -> None:
        self.is_answering = True
        self._refused.discard(url)
        if self._interval:
            self._interval *= _FASTER
            if self._interval < self._pace.backoff / 16:
                self._interval = 0
                self._refused.clear()
        was_failing, self._failures, self._error = self._failures, 0, None
        if was_failing:
            self._opens_at = min(self._opens_at, max(time.monotonic() + self._interval, self._asked_until))
            self._admit()

    def failed(self, url: str, error: CloudError, since: float, sent_at: float, retry_after: float) -> None:
        """Note a failure. `since` is when the outage began, if this is the first sign of it."""
        now, pace = time.monotonic(), self._pace
        if self.failing_since is None:
            self._since, self._failures = since, 0
        self._error, self._failed_at, self.is_answering = error, now, False
        is_first = not self._failures
        if is_first or sent_at >= self._counted_at:
            self._failures, self._counted_at = self._failures + 1, now
        if is_pushback(error):
            # One URL that is always refused says nothing about the rate.
            if (is_first and url not in self._refused) or not self._interval:
                self._interval = min(max(self._interval * _SLOWER, pace.backoff / 4), 4 * pace.backoff)
            self._refused.add(url)
        if is_pushback(error) or self._failures >= _FAULTS_IN_A_ROW:
            self._asked_until = max(self._asked_until, now + retry_after)
            self._opens_at = max(self._asked_until, now + pace.pause(self._failures))
        if self.is_hopeless:
            for future, patient in self._queue:
                if not patient and not future.done():
                    future.set_exception(self.verdict())
        self._admit()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        for future, _ in self._queue:
            future.cancel()

    def _admit(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        while self._queue:
            future, now = self._queue[0][0], time.monotonic()
            if not future.done():
                if now < self._opens_at:
                    self._timer = asyncio.get_running_loop().call_later(self._opens_at - now, self._admit)
                    return
                future.set_result(None)
                self._opens_at = now + (
                    self._pace.pause(self._failures) if self._failures else self._interval
                )
            self._queue.popleft()
