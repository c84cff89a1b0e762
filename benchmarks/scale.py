"""How time, requests and memory grow with the stack, on the sandbox.

    python -m benchmarks.scale [nested|app]

The sandbox runs in this process, so the memory is the command's alone. Exits with 1 if a target is missed.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import verdict
from benchmarks.peers import PHASES
from benchmarks.runners import Setpoint
from setpoint.sandbox.server import Sandbox

SMALL = {"nested": 700, "app": 100}


def measure(workload, count):
    costs = {}
    with Sandbox().in_thread() as sandbox, tempfile.TemporaryDirectory() as folder:
        runner = Setpoint(workload, sandbox.cloud_config(), Path(folder))
        for phase, more in PHASES.items():
            sandbox.requests.clear()
            cost = costs[phase] = runner.run(phase, count + more)
            cost.requests = len(sandbox.requests)
            print(
                f"{workload} {count:5} {phase:7}{cost.seconds:7.2f} s{cost.cpu:7.2f} s of CPU"
                f"{cost.megabytes:5.0f} MB{cost.requests:7} requests",
                flush=True,
            )
    return costs


def judge(workload):
    small, large = (measure(workload, SMALL[workload] * factor) for factor in (1, 10))
    for phase in PHASES:
        yield verdict(
            f"{workload} {phase}, growth of time", large[phase].seconds / small[phase].seconds, at_most=12
        )
        if workload == "app":
            growth, most = large[phase].requests / small[phase].requests, 1.2 if phase == "add" else 12
            yield verdict(f"{workload} {phase}, growth of requests", growth, at_most=most)
        else:
            yield verdict(f"{workload} {phase}, MB", large[phase].megabytes, at_most=500)


if __name__ == "__main__":
    met = [each for workload in sys.argv[1:] or SMALL for each in judge(workload)]
    sys.exit(not all(met))
