"""Runs a command's work in a session, from synchronous code."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from setpoint.cli.interrupts import ending_at_once
from setpoint.cli.output import say
from setpoint.client.session import Session, open_session
from setpoint.client.signals import Signals
from setpoint.client.target import Target

T = TypeVar("T")


def with_engine(
    target: Target,
    work: Callable[[Session], Awaitable[T]],
    if_login_fails: Callable[[], None] | None = None,
    signals: Signals | None = None,
) -> T:
    opened = False

    async def run() -> T:
        nonlocal opened
        async with open_session(target, signals or Signals(), _warn) as session:
            opened = True
            return await work(session)

    with ending_at_once():
        try:
            return asyncio.run(run())
        finally:
            if if_login_fails and not opened:
                if_login_fails()


def _warn(message: str) -> None:
    say(f"warning: {message}", err=True)
