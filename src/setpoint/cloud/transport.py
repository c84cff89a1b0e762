"""Sends one request until it has an answer, or until sending it again would be unsafe or futile."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from setpoint.cloud.identity import Identity
from setpoint.cloud.pace import RequestPace
from setpoint.cloud.request import Request
from setpoint.cloud.throttle import Throttle
from setpoint.model.cloud import CloudError, NoAnswer, Patience, Unavailable
from setpoint.model.removals import Removal
from setpoint.model.values import Json

if TYPE_CHECKING:
    from setpoint.cloud.wire import Wire

T = TypeVar("T")

RENEWALS_PER_REQUEST = 2


class Transport:
    def __init__(
        self,
        identity: Identity,
        pace: RequestPace,
        before_change: Callable[[], Awaitable[None]],
        before_removal: Callable[[Removal], Awaitable[None]],
        patience: Callable[[], Patience | None],
    ) -> None:
        self._identity, self._pace, self._patience = identity, pace, patience
        self._before_change, self._before_removal = before_change, before_removal
        self._slots: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(pace.concurrency)
        )
        self._throttles: defaultdict[str, Throttle] = defaultdict(lambda: Throttle(pace))
        self._recovered_at = 0.0
        """When a service last came back from a long outage."""
        self._wire: Wire | None = None

    async def close(self) -> None:
        for throttle in self._throttles.values():
            throttle.close()
        if self._wire:
            await self._wire.close()

    def _opened(self) -> "Wire":
        """The HTTP session, opened on first use: aiohttp is slow to import, and many runs send nothing."""
        if self._wire is None:
            from setpoint.cloud.wire import Wire

            self._wire = Wire(self._pace)
        return self._wire

    async def send(self, request: Request) -> Json:
        failures, paused = 0, 0.0
        unanswered: NoAnswer | None = None
        while True:
            try:
                return await self._try(request)
            except _Failure as failure:
                error, retry_after = failure.error, failure.retry_after
            if isinstance(error, NoAnswer):
                unanswered = error
            failures += 1
            paused += (pause := max(self._pace.pause(failures), retry_after))
            patience = self._patience() if error.is_outage else None
            if patience:
                patience.notice(request.service, error, pause)
            if unanswered and not request.repeatable:
                raise unanswered
            if patience and patience.repeats():
                await patience.sleep(pause)
            elif not patience and self._may_repeat(request, error, failures, paused):
                await asyncio.sleep(pause)
            else:
                raise unanswered or error

    def _may_repeat(self, request: Request, error: CloudError, failures: int, paused: float) -> bool:
        """Whether a request that nothing waits for with `Patience` gets another try."""
        pace = self._pace
        # 503 is what nginx answers over its rate limit.
        tries = pace.throttled_tries if error.status in (413, 429, 498, 503) else pace.tries
        return (
            failures < tries and paused < pace.patience and not self._throttles[request.service].is_hopeless
        )

    async def _try(self, request: Request) -> Json:
        """Send it once, or again with a new token. Raises `_Failure` if a later try may succeed."""
        throttle, renewals = self._throttles[request.service], 0
        while True:
            queued = await self._wait_for_turn(throttle)
            if request.removal:  # Outside the slot, since the check may need one for its own requests.
                await self._check(request.removal)
            async with self._slots[request.service]:
                if not queued and self._is_held_back(throttle):  # It failed while this waited for a slot.
                    continue
                token = await self._from_keystone(request, self._identity.fresh_token())
                if request.changes or request.removal:
                    await self._before_change()
                may_be_slow = request.changes or throttle.is_answering or bool(self._patience())
                sent_at = time.monotonic()
                answer, error, retry_after = await self._opened().attempt(request, token, may_be_slow)
                self._note(request, error, sent_at, retry_after)
            if error is None:
                return answer
            if error.status == 401 and renewals < RENEWALS_PER_REQUEST:
                renewals += 1
                await self._from_keystone(request, self._identity.renew(token))
            elif isinstance(error, NoAnswer | Unavailable):
                raise _Failure(error, retry_after)
            else:
                raise error

    def _is_held_back(self, throttle: Throttle) -> bool:
        return not throttle.is_open or (throttle.is_hopeless and not self._patience())

    async def _wait_for_turn(self, throttle: Throttle) -> bool:
        """Returns whether the request had to queue."""
        if not self._is_held_back(throttle):
            return False
        if patience := self._patience():
            await patience.wait(throttle.turn(patient=True))
            return True
        try:
            if throttle.is_hopeless:
                raise throttle.verdict()
            await throttle.turn(patient=False)
        except Unavailable as error:
            raise _Failure(error) from None
        return True

    async def _check(self, removal: Removal) -> None:
        """Pass the removal's check, and pass it again if an outage came between the things that it read."""
        began = time.monotonic()
        await self._before_removal(removal)
        if self._recovered_at > began:
            await self._before_removal(removal)

    async def _from_keystone(self, request: Request, asking: Awaitable[T]) -> T:
        """Await a token. While Keystone is out, no service can be reached."""
        sent_at = time.monotonic()
        try:
            return await asking
        except Unavailable as error:
            self._note(request, error, sent_at, 0)
            raise _Failure(error) from None

    def _note(self, request: Request, error: CloudError | None, sent_at: float, retry_after: float) -> None:
        throttle = self._throttles[request.service]
        if error and error.is_outage:
            # Services that fail together share one limit, or a plan would wait for each in turn.
            others = (each.failing_since for each in self._throttles.values())
            since = min([sent_at, *(each for each in others if each is not None)])
            throttle.failed(request.url, error, since, sent_at, retry_after)
            return
        if (began := throttle.failing_since) and sent_at - began > self._pace.patience / 4:
            self._recovered_at = time.monotonic()
        throttle.answered(request.url)


class _Failure(Exception):
    """A try got no answer, or was turned away for the moment."""

    def __init__(self, error: CloudError, retry_after: float = 0) -> None:
        self.error, self.retry_after = error, retry_after
