"""Visits the nodes of a graph concurrently, each after all that it depends on."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from graphlib import TopologicalSorter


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
        for node in sorter.get_ready():
            tasks.create_task(run(node))

    succeeded: list[str] = []
    async with asyncio.TaskGroup() as tasks:
        start_ready()
    return len(succeeded) == len(edges)
