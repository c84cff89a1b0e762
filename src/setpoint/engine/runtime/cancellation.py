"""Stopping an operation gracefully: nothing more is started, and every wait ends at once."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from setpoint.model.reasons import Reason

T = TypeVar("T")


class Stopped(Exception):
    """The operation was cancelled. It is no `SetpointError`, so that no step takes it for its own failure."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason.message)
        self.reason = reason


class Parked(Exception):
    """Ends a wait for a signal or a time, so that the operation gives up its worker. Nothing has failed."""


class CancellationToken:
    def __init__(self) -> None:
        self.reason: Reason | None = None
        self.draining: Reason | None = None
        """Set while draining: the reason why nothing new starts, although running work goes on."""
        self.expired: str | None = None
        """The timeout's message, if it was the timeout that cancelled the operation."""
        self._waits: set[asyncio.Future[Any]] = set()

    def cancel(self, reason: Reason) -> None:
        self.reason = self.reason or reason
        for wait in self._waits:
            if not wait.done():
                wait.set_exception(Stopped(self.reason))

    def expire(self, why: str) -> None:
        self.expired = None if self.reason else why
        self.cancel(Reason.interrupted(why))

    def drain(self, reason: Reason) -> None:
        self.draining = reason

    def check_before_starting(self) -> None:
        if reason := self.reason or self.draining:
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
        with resolved_after(seconds) as future:
            await self.wait(future)


@contextmanager
def resolved_after(seconds: float) -> Iterator[asyncio.Future[None]]:
    """A sleep that can be ended early by giving its future an exception."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[None] = loop.create_future()
    timer = loop.call_later(seconds, lambda: None if future.done() else future.set_result(None))
    try:
        yield future
    finally:
        timer.cancel()
