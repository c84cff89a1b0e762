"""Runs a command's work in a session, from synchronous code."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

import click

from setpoint.cli.interrupts import ending_at_once
from setpoint.cli.output import say_warning
from setpoint.client.session import Session, open_session
from setpoint.client.signals import Signals
from setpoint.client.target import Target
from setpoint.engine.operations.queue import StackBusy
from setpoint.model.problems import SetpointError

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
        async with open_session(target, signals or Signals(), say_warning) as session:
            opened = True
            try:
                return await work(session)
            except StackBusy as error:
                raise SetpointError(f"{error} {_way_on()}") from None

    with ending_at_once():
        try:
            return asyncio.run(run())
        finally:
            if if_login_fails and not opened:
                if_login_fails()


def _way_on() -> str:
    """What to do about a busy stack, with the options that this command has."""
    names = {each.name for each in click.get_current_context().command.params}
    wait = "Wait for it with --lock-timeout MINUTES" if "lock_timeout" in names else "Wait for it"
    return f"{wait}, or stop it with {'--supersede' if 'supersede' in names else '`setpoint cancel`'}."
