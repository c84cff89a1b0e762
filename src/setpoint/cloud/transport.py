"""Sends one request until it has an answer, or until sending it again would be unsafe or futile."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from setpoint.cloud.identity import Identity
from setpoint.cloud.pace import RequestPace
from setpoint.cloud.request import NotSent, Request
from setpoint.model.cloud import NoAnswer
from setpoint.model.removals import Removal
from setpoint.model.values import Json

if TYPE_CHECKING:
    from setpoint.cloud.wire import Wire

RENEWALS_PER_REQUEST = 2


class Transport:
    def __init__(
        self,
        identity: Identity,
        pace: RequestPace,
        before_change: Callable[[], Awaitable[None]],
        before_removal: Callable[[Removal], Awaitable[None]],
    ) -> None:
        self._identity, self._pace = identity, pace
        self._before_change, self._before_removal = before_change, before_removal
        self._slots: defaultdict[str, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(pace.concurrency)
        )
        self._wire: Wire | None = None

    async def close(self) -> None:
        if self._wire:
            await self._wire.close()

    def _opened(self) -> "Wire":
        """The HTTP session, opened on first use: aiohttp is slow to import, and many runs send nothing."""
        if self._wire is None:
            from setpoint.cloud.wire import Wire

            self._wire = Wire(self._pace)
        return self._wire

    async def send(self, request: Request) -> Json:
        failures = throttles = renewals = 0
        unanswered: NoAnswer | None = None
        while True:
            if request.removal:  # Outside the slot, since the check may need one for its own requests.
                await self._before_removal(request.removal)
            async with self._slots[request.service]:
                token = await self._identity.fresh_token()
                if request.changes or request.removal:
                    await self._before_change()
                answer, error, retry_after = await self._opened().attempt(request, token)
            if error is None:
                return answer
            if error.status == 401 and renewals < RENEWALS_PER_REQUEST:
                renewals += 1
                await self._identity.renew(token)
            elif error.status == 429 and throttles + 1 < self._pace.throttled_tries:
                throttles += 1
                await asyncio.sleep(self._pace.pause(throttles, retry_after))
            elif isinstance(error, NotSent) or (isinstance(error, NoAnswer) and request.repeatable):
                failures += 1
                unanswered = error if isinstance(error, NoAnswer) else unanswered
                if failures >= self._pace.tries:
                    raise unanswered or error
                await asyncio.sleep(self._pace.pause(failures, retry_after))
            else:
                raise error
