"""Visits the nodes of a graph concurrently, each after all that it depends on."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

_AT_ONCE = 100


async def walk(edges: Mapping[str, set[str]], visit: Callable[[str], Awaitable[bool]]) -> bool:
    """Visit each node as soon as all before it have succeeded. True if every node did."""
    sorter = TopologicalSorter(edges)
    sorter.prepare()
    async with asyncio.TaskGroup() as tasks:
        (walker := _Walker(sorter, visit, tasks)).start_ready()
    return walker.succeeded == len(edges)


@dataclass
class _Walker:
    """A class, since closures that call each other form a cycle, which keeps all that `visit` refers to."""

    sorter: TopologicalSorter[str]
    visit: Callable[[str], Awaitable[bool]]
    tasks: asyncio.TaskGroup
    succeeded: int = 0

    def start_ready(self) -> None:
        if len(ready := self.sorter.get_ready()) > _AT_ONCE:
            self.tasks.create_task(self._start_gradually(ready))
        else:
            for node in ready:
                self.tasks.create_task(self._run(node))

    async def _start_gradually(self, nodes: Sequence[str]) -> None:
        """Those that wait for nothing thus finish before the last begin, and free their memory."""
        for number, node in enumerate(nodes, 1):
            self.tasks.create_task(self._run(node))
            if number % _AT_ONCE == 0:
                await asyncio.sleep(0)

    async def _run(self, node: str) -> None:
        if await self.visit(node):
            self.sorter.done(node)
            self.succeeded += 1
            self.start_ready()
