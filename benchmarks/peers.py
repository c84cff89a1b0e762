"""Setpoint beside Heat, OpenTofu and the floor, in one run. docs/development/benchmarks.md has the method.

    python -m benchmarks.peers [--rounds 3] [--workload app|nested] [--runner NAME]...

It needs `lab up --heat`, micromamba and an otherwise quiet machine. Exits with 1 if a target is missed.
"""

import argparse
import asyncio
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.measuring import verdict
from benchmarks.runners import Floor, Heat, OpenTofu, Setpoint
from tests.support.lab import fresh_project
from tests.support.shared import LAB_CLOUDS

WORKLOADS = {"app": (10, [Setpoint, Floor, Heat, OpenTofu]), "nested": (50, [Setpoint, Heat])}
PHASES = {"create": 0, "repeat": 0, "add": 1, "delete": 1}
"""With how many more members than at first each has."""
NO_REFRESH = "repeat --no-refresh"
LOGS = [
    LAB_CLOUDS.parent / f"log/{name}.access.log" for name in ("nova-api", "neutron", "cinder-api", "glance")
]


def requests_so_far():
    time.sleep(1)  # For what the services still tell each other.
    return sum(log.read_bytes().count(b"\n") for log in LOGS)


def run_phases(runner, count):
    def counted(*arguments):
        before = requests_so_far()
        cost = runner.run(*arguments)
        cost.requests = requests_so_far() - before
        return cost

    def repeated(*options):
        """A repeat is short enough for chance to matter, so that of a command is the middle one of three."""
        times = 3 if isinstance(runner, Setpoint | OpenTofu) else 1
        costs = [counted("repeat", count, *options) for _ in range(times)]
        return sorted(costs, key=lambda cost: cost.seconds)[times // 2]

    from_the_state = ["--no-refresh"] if isinstance(runner, Setpoint) else []
    yield "create", counted("create", count)
    yield "repeat", repeated()
    if from_the_state:
        yield NO_REFRESH, repeated(*from_the_state)
    yield "add", counted("add", count + 1, *from_the_state)
    yield "delete", counted("delete", count + 1)


async def measure(workload, runners, rounds):
    """For each runner's name and phase, the cost in each round."""
    costs, count = defaultdict(list), WORKLOADS[workload][0]
    for number in range(rounds):
        # The order turns, so that none always follows the same one.
        for runner in runners[number % len(runners) :] + runners[: number % len(runners)]:
            async with fresh_project(private_network=False) as member:
                with tempfile.TemporaryDirectory() as folder:
                    for phase, cost in run_phases(runner(workload, member, Path(folder)), count):
                        costs[runner.__name__, phase].append(cost)
                        print(f"{workload} {runner.__name__} {phase}: {cell([cost])}", file=sys.stderr)
    return costs


def cell(costs):
    seconds, cpu, requests = (
        median(vars(cost)[key] for cost in costs) for key in ("seconds", "cpu", "requests")
    )
    return f"{seconds:.2f} / {cpu:.2f} / {requests:.0f}"


def judge(workload, costs):
    def ratio(one, other, phase, key="seconds", *, others_phase=None):
        pairs = zip(costs[one, phase], costs[other, others_phase or phase], strict=True)
        return f"{workload} {others_phase or phase}, {key}: {one} / {other}", median(
            vars(a)[key] / vars(b)[key] for a, b in pairs
        )

    if workload == "nested":
        return [verdict(*ratio("Heat", "Setpoint", phase), at_least=50) for phase in PHASES]
    met = []
    for phase in ("create", "add", "delete"):
        met += [verdict(*ratio("Setpoint", "Floor", phase), at_most=1.1)]
        least = 3 if phase == "add" else 1
        met += [verdict(*ratio(peer, "Setpoint", phase), at_least=least) for peer in ("Heat", "OpenTofu")]
    for phase in ("create", "delete"):
        met += [verdict(*ratio("Setpoint", "Floor", phase, "requests"), at_most=1.2)]
        met += [verdict(*ratio("Heat", "Setpoint", phase, "cpu"), at_least=10)]
    return [
        *met,
        verdict(*ratio("OpenTofu", "Setpoint", "repeat"), at_least=3),
        verdict(*ratio("Heat", "Setpoint", "repeat", others_phase=NO_REFRESH), at_least=15),
        verdict("app repeat, requests", median(c.requests for c in costs["Setpoint", "repeat"]), at_most=20),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--workload", choices=WORKLOADS, action="append")
    parser.add_argument("--runner", action="append", help="Run only these, and give no ratios.")
    options, met = parser.parse_args(), []
    for workload in options.workload or WORKLOADS:
        runners = [
            each for each in WORKLOADS[workload][1] if each.__name__ in (options.runner or [each.__name__])
        ]
        costs = asyncio.run(measure(workload, runners, options.rounds))
        print(f"\n| `{workload}`: seconds / own CPU seconds / requests | {' | '.join(PHASES)} |")
        for name in (runner.__name__ for runner in runners):
            print(f"| {name} | {' | '.join(cell(costs[name, phase]) for phase in PHASES)} |")
        if costs["Setpoint", NO_REFRESH]:
            print(f"Setpoint, {NO_REFRESH}: {cell(costs['Setpoint', NO_REFRESH])}")
        met += [] if options.runner else judge(workload, costs)
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
