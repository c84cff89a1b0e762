"""A cache of lookups, each of which is made once however many callers want it."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """Concurrent callers share one request. Its answer is kept; a failure is not."""

    def __init__(self) -> None:
        self._answers: dict[Hashable, asyncio.Future[Any]] = {}

    async def once(self, key: Hashable, ask: Callable[[], Awaitable[T]]) -> T:
        answer = self._answers.get(key)
        if answer is None or _failed(answer):
            answer = self._answers[key] = asyncio.ensure_future(ask())
            # Every caller may have been cancelled, and asyncio logs a failure that nobody looked at.
            answer.add_done_callback(_failed)
        result: T = await asyncio.shield(answer)
        return result

    async def close(self) -> None:
        for answer in self._answers.values():
            answer.cancel()
        await asyncio.gather(*self._answers.values(), return_exceptions=True)


def _failed(answer: asyncio.Future[Any]) -> bool:
    return answer.done() and (answer.cancelled() or answer.exception() is not None)
