"""Stopping an operation in good order: nothing more is started, and every wait ends at once."""

import asyncio
from typing import Any, TypeVar

T = TypeVar("T")


class Stopped(Exception):
    """Not a `SetpointError`, so that no step mistakes it for a failure of its own."""


class Brake:
    def __init__(self) -> None:
        self.reason: str | None = None
        self.eased: str | None = None
        """Why nothing more is begun, although what has begun goes on."""
        self.expired = False
        """It was pulled because the operation's time was up."""
        self._waits: set[asyncio.Future[Any]] = set()

    def pull(self, reason: str) -> None:
        self.reason = self.reason or reason
        for wait in self._waits:
            if not wait.done():
                wait.set_exception(Stopped(self.reason))

    def expire(self, reason: str) -> None:
        self.expired = self.reason is None
        self.pull(reason)

    def ease(self, reason: str) -> None:
        self.eased = reason

    def check_before_starting(self) -> None:
        if reason := self.reason or self.eased:
            raise Stopped(reason)

    def check(self) -> None:
        if self.reason:
            raise Stopped(self.reason)

    async def wait(self, future: asyncio.Future[T]) -> T:
        self._waits.add(future)
        try:
            self.check()
            return await future
        finally:
            self._waits.discard(future)
            future.cancel()

    async def sleep(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[None] = loop.create_future()
        timer = loop.call_later(seconds, lambda: None if future.done() else future.set_result(None))
        try:
            await self.wait(future)
        finally:
            timer.cancel()
