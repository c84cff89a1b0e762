"""Routes each destructive request to the check of the step that sends it.

Outside a step there is no check to pass, so a plan, a read or a new code path cannot remove anything.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

from setpoint.model.removals import Removal
from setpoint.model.steps import Failed

Check: TypeAlias = Callable[[Removal], Awaitable[None]]

_current: ContextVar[Check | None] = ContextVar("removal_check", default=None)


async def check_removal(removal: Removal) -> None:
    if (check := _current.get()) is None:
        raise Failed(f"Refused to {removal}, since no approved step is running.")
    await check(removal)


@contextmanager
def checked_by(check: Check | None) -> Iterator[None]:
    """Apply this check to the destructive requests of this task, and of the tasks that it starts."""
    token = _current.set(check)
    try:
        yield
    finally:
        _current.reset(token)
