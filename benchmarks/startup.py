"""Processor time of the commands that should answer at once, beside a Python that does nothing.

    python -m benchmarks.startup

Exits with 1 if a target is missed.
"""

import sys
import tempfile
from statistics import median

from benchmarks.measuring import SETPOINT, clean_environment, cost_of, verdict
from tests.support.shared import ROOT

ROUNDS = 41
COMMANDS = {
    "python -c pass": [sys.executable, "-c", "pass"],
    "--help": [SETPOINT, "--help"],
    "list": [SETPOINT, "list", "--sandbox"],
}

with tempfile.TemporaryDirectory() as folder:
    variables = clean_environment(SETPOINT_STATE=f"{folder}/state.db")
    for name in ("one", "two", "three"):
        cost_of([SETPOINT, "up", name, "-t", ROOT / "examples/server.yaml", "--sandbox", "-y"], env=variables)
    rounds = [[cost_of(command, env=variables).cpu for command in COMMANDS.values()] for _ in range(ROUNDS)]
bare, helping, listing = times = [median(column) for column in zip(*rounds, strict=True)]
for name, seconds in zip(COMMANDS, times, strict=True):
    print(f"{name:16}{1000 * seconds:6.1f} ms")
met = [
    verdict("--help / bare", helping / bare, at_most=5),
    verdict("list / bare", listing / bare, at_most=28),
]
sys.exit(not all(met))
