"""The interface of `Converger` for nested stacks and groups. Importing the class would make a cycle."""

from collections.abc import Callable, Collection
from typing import Protocol

from setpoint.engine.apply.run import Run
from setpoint.engine.plan.scope import Scope


class MemberConverger(Protocol):
    def __init__(
        self, run: Run, scope: Scope, announce: Callable[[], None] = ..., held: Collection[str] = ...
    ) -> None: ...

    async def converge(self, surge_members: Collection[str] = ..., *, making_room: bool = ...) -> bool: ...

    async def converge_only(self, batch: Collection[str]) -> bool: ...

    async def revisit(self, name: str) -> bool: ...
