"""How the time of a takeover grows with the number of stacks.

    python -m benchmarks.takeover [STACKS]

Each stack has a trust, a network on the sandbox and an encrypted value, in a SQLite file with Heat's
tables. Exits with 1 if ten times the stacks take more than twelve times as long.
"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.measuring import SETPOINT, clean_environment, cost_of, verdict
from setpoint.sandbox.server import Sandbox
from tests.support.heat_database import HeatDatabase


def measure(stacks):
    with Sandbox().in_thread() as sandbox, tempfile.TemporaryDirectory() as name:
        heat = HeatDatabase(folder := Path(name), sandbox)
        with closing(heat.connection):
            for number in range(stacks):
                heat.network_stack(f"stack{number}")
        variables = clean_environment(**sandbox.environ("admin"), SETPOINT_STATE=folder / "state.db")
        sandbox.requests.clear()
        cost = cost_of([SETPOINT, "admin", "takeover", "--heat-config", heat.config, "--yes"], env=variables)
        print(
            f"{stacks:6}{cost.seconds:7.1f} s{cost.megabytes:5.0f} MB{len(sandbox.requests):7} requests",
            flush=True,
        )
    return cost


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 2000
    small, large = measure(most // 10), measure(most)
    sys.exit(not verdict("growth of seconds", large.seconds / small.seconds, at_most=12))
