"""A repeat of the ten-node workload that reads the cloud, beside OpenTofu's in the same run.

    python -m benchmarks.repeat

It needs the lab, micromamba and an otherwise quiet machine. Exits with 1 if a target is missed.
"""

import asyncio
import sys
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median

from benchmarks.measuring import verdict
from benchmarks.peers import cell, requests_so_far
from benchmarks.runners import OpenTofu, Setpoint
from tests.support.lab import fresh_project

NODES, ROUNDS = 10, 9


async def measure():
    """Each runner's costs, in rounds that take turns. The projects are emptied as they are removed."""
    async with AsyncExitStack() as exits:
        runners = []
        for kind in (Setpoint, OpenTofu):
            member = await exits.enter_async_context(fresh_project(private_network=False))
            runners.append(kind("app", member, Path(exits.enter_context(tempfile.TemporaryDirectory()))))
            runners[-1].run("create", NODES)
        costs = [[], []]
        for _ in range(ROUNDS):
            for runner, own in zip(runners, costs, strict=True):
                before = requests_so_far()
                own.append(runner.run("repeat", NODES))
                own[-1].requests = requests_so_far() - before
        return costs


def main():
    ours, theirs = asyncio.run(measure())
    print(f"Seconds / own CPU seconds / requests: Setpoint {cell(ours)}, OpenTofu {cell(theirs)}")
    ratio = median(other.seconds / own.seconds for own, other in zip(ours, theirs, strict=True))
    met = [
        verdict("Setpoint's requests", median(each.requests for each in ours), at_most=20),
        verdict("OpenTofu's time / Setpoint's", ratio, at_least=3),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
