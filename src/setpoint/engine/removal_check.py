"""Hands each request that takes something away to the check of the step that sends it.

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
_absent: ContextVar[set[tuple[str, str]]] = ContextVar("absent_in_this_step")


async def check_removal(removal: Removal) -> None:
    if (check := _current.get()) is None:
        raise Failed(f"Refused to {removal}, since no approved step is running.")
    await check(removal)


def note_absence(service: str, path: str) -> None:
    _absent.get(set()).add((service, path.strip("/")))


def was_absent(removal: Removal) -> bool:
    """Whether the step that is running has been told that the object does not exist."""
    return (removal.service, "/".join(removal.path)) in _absent.get(set())


@contextmanager
def checked_by(check: Check | None) -> Iterator[None]:
    """For the requests of this task, and of those that it starts."""
    token, absent = _current.set(check), _absent.set(set())
    try:
        yield
    finally:
        _current.reset(token)
        _absent.reset(absent)
