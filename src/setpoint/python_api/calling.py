"""From a function's arguments to a session, in an event loop of its own."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import TypeVar

from setpoint.client.session import Session, open_session
from setpoint.client.signals import read_signals
from setpoint.client.stacks_file import find_stacks_file
from setpoint.client.target import Target
from setpoint.model.problems import InvalidInput
from setpoint.python_api.results import Cloud

T = TypeVar("T")


def lock_minutes(lock_timeout: float) -> float:
    if not 0 <= lock_timeout < float("inf"):
        raise InvalidInput("lock_timeout_minutes must be a number, and not below zero.")
    return lock_timeout


def target_of(
    cloud: Cloud, stack: str | None = None, lock_timeout: float = 0, supersede: bool = False
) -> Target:
    target = Target(
        cloud.os_cloud,
        cloud.sandbox,
        os.fspath(cloud.state) if cloud.state else os.getenv("SETPOINT_STATE"),
        lock_timeout=lock_minutes(lock_timeout),
        supersede=supersede,
        policy_command=cloud.policy_command or os.getenv("SETPOINT_POLICY_COMMAND"),
        stacks_file=find_stacks_file(os.fspath(cloud.stacks_file)) if cloud.stacks_file else None,
    )
    return target if stack is None else target.for_named_stack(stack)


def run(cloud: Cloud, target: Target, work: Callable[[Session], Awaitable[T]]) -> T:
    async def in_session() -> T:
        async with open_session(target, read_signals(cloud.signal_url, cloud.signal_listen)) as session:
            return await work(session)

    return asyncio.run(in_session())
