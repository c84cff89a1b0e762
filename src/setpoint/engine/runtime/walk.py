"""Visits the nodes of a graph concurrently, each after all that it depends on."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from graphlib import TopologicalSorter

_AT_ONCE = 100


async def walk(edges: Mapping[str, set[str]], visit: Callable[[str], Awaitable[bool]]) -> bool:
    """Visit each node as soon as all before it have succeeded. True if every node did."""
    sorter = TopologicalSorter(edges)
    sorter.prepare()

    async def run(node: str) -> None:
        if await visit(node):
            sorter.done(node)
            succeeded.append(node)
            start_ready()

    def start_ready() -> None:
        if len(ready := sorter.get_ready()) > _AT_ONCE:
            tasks.create_task(start_gradually(ready))
        else:
            for node in ready:
                tasks.create_task(run(node))

    async def start_gradually(nodes: Sequence[str]) -> None:
        """Those that wait for nothing thus finish before the last begin, and free their memory."""
        for number, node in enumerate(nodes, 1):
            tasks.create_task(run(node))
            if number % _AT_ONCE == 0:
                await asyncio.sleep(0)

    succeeded: list[str] = []
    async with asyncio.TaskGroup() as tasks:
        start_ready()
    return len(succeeded) == len(edges)
