"""Waits out the cloud's outages and rate limits, for as long as the operation runs."""

import asyncio
import logging
from collections.abc import Callable

from setpoint.engine.runtime.cancellation import CancellationToken
from setpoint.engine.runtime.pace import Pace
from setpoint.engine.runtime.polling import Poller
from setpoint.model.cloud import CloudError

log = logging.getLogger(__name__)


class Outages:
    """Implements `Patience`. Only the operation's timeout or its cancellation ends a wait."""

    def __init__(
        self,
        cancellation: CancellationToken,
        poller: Poller,
        pace: Pace,
        report: Callable[[str, str | None], None],
    ) -> None:
        """`report` is given a service with each of its errors, and with None once they have ceased."""
        self._cancellation, self._poller, self._pace, self._report = cancellation, poller, pace, report
        self._current: dict[str, tuple[str, asyncio.TimerHandle]] = {}

    @property
    def errors(self) -> list[str]:
        """The last error of each service that is failing."""
        return [message for message, _ in self._current.values()]

    def repeats(self) -> bool:
        """A poll is not repeated: the next one follows, and one object's errors must not hold up the rest."""
        return not self._poller.is_calling()

    def notice(self, service: str, error: CloudError, pause: float) -> None:
        if earlier := self._current.get(service):
            earlier[1].cancel()
        else:
            log.info("slowing down for the %s service (status %s)", service, error.status or "none")
        quiet = pause + 1.5 * self._pace.slowest_poll
        self._current[service] = (
            error.message,
            asyncio.get_running_loop().call_later(quiet, self._end, service),
        )
        self._report(service, error.message)

    async def wait(self, future: asyncio.Future[None]) -> None:
        await self._cancellation.wait(future)

    async def sleep(self, seconds: float) -> None:
        await self._cancellation.sleep(seconds)

    def close(self) -> None:
        for service in list(self._current):
            self._end(service)

    def _end(self, service: str) -> None:
        self._current.pop(service)[1].cancel()
        self._report(service, None)
