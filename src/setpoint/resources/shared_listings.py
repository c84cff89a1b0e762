"""Lets the callers that ask at the same moment share one listing."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from setpoint.model.cloud import Cloud

Question = TypeVar("Question")
Answer = TypeVar("Answer")


class SharedListing(Generic[Question, Answer]):
    def __init__(self, request: Callable[[Cloud, Sequence[Question]], Awaitable[Answer]]) -> None:
        self._request = request
        self._waiting: dict[Cloud, tuple[list[Question], asyncio.Task[Answer]]] = {}
        """For each connection, the questions whose listing has not been requested yet."""

    async def ask(self, cloud: Cloud, question: Question) -> Answer:
        async def request() -> Answer:
            return await self._request(cloud, self._waiting.pop(cloud)[0])

        if cloud not in self._waiting:
            task = asyncio.create_task(request())
            # Every caller may have been cancelled, and asyncio logs a failure that nobody looked at.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._waiting[cloud] = [], task
        questions, task = self._waiting[cloud]
        questions.append(question)
        return await asyncio.shield(task)
