"""Tells workers when to check the stored operations. A lost call only delays the work."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from setpoint.service.context import ServiceContext
from setpoint.service.worker import Worker, log_trouble


class Scheduler:
    """The scheduler of one process, on SQLite. It uses the timers of its event loop."""

    def __init__(self, context: ServiceContext) -> None:
        self._context, self._loop = context, asyncio.get_running_loop()
        self.worker = Worker(context, self._wake_from_thread)
        self._timers: dict[str, asyncio.Task[None]] = {}

    async def notify(self) -> None:
        """Tell the workers that an operation was submitted, or that a signal came for one that waits."""
        await self._call(self.worker.dispatch)

    async def wake_at(self, key: str, moment: float) -> None:
        """Notify the workers at this time, when a stack's parked operation is due."""
        await asyncio.sleep(moment - time.time())
        await self.notify()

    async def run(self) -> None:
        """Recover periodically, until it is cancelled."""
        while True:
            await self._call(self.worker.recover)
            await asyncio.sleep(self._context.pace.recovery)

    def _wake_from_thread(self, key: str, moment: float) -> None:
        def set_timer() -> None:
            if earlier := self._timers.get(key):
                earlier.cancel()
            timer = self._timers[key] = asyncio.create_task(self.wake_at(key, moment))
            timer.add_done_callback(lambda _: self._timers.get(key) is timer and self._timers.pop(key))

        with contextlib.suppress(RuntimeError):  # The process is ending.
            self._loop.call_soon_threadsafe(set_timer)

    async def _call(self, work: Callable[[], None]) -> None:
        try:
            await asyncio.to_thread(work)
        except Exception as error:  # Such as a lack of file handles. The next recovery tries again.
            log_trouble("dispatching failed", error)
