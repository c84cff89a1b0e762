"""The `nested` workload with 7,000 members, beside its creation by an earlier commit in the same run.

    python -m benchmarks.large_stack [--rounds 3] [--beside COMMIT]

It runs on the sandbox, in a git checkout. Exits with 1 if a target is missed.
"""

import argparse
import compileall
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.measuring import verdict
from benchmarks.runners import Setpoint
from setpoint.sandbox.server import Sandbox
from tests.support.shared import ROOT

MEMBERS = 7000
PHASES = {"create": 0, "repeat": 0, "add": 1}
EARLIER = "create, earlier"


def source_of(commit, folder):
    archive = subprocess.run(["git", "archive", commit, "src"], cwd=ROOT, check=True, capture_output=True)
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    compileall.compile_dir(source := Path(folder) / "src", quiet=1)
    return source


def one_round(sandbox, earlier):
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        runner = Setpoint("nested", sandbox.cloud_config(), Path(one), PYTHONPATH=earlier)
        yield EARLIER, runner.run("create", MEMBERS)
        runner = Setpoint("nested", sandbox.cloud_config(), Path(other))
        for phase, more in PHASES.items():
            yield phase, runner.run(phase, MEMBERS + more)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--beside", default="ef643fb", help="The earlier commit.")
    options, costs = parser.parse_args(), defaultdict(list)
    with Sandbox().in_thread() as sandbox, tempfile.TemporaryDirectory() as folder:
        earlier = source_of(options.beside, folder)
        for _ in range(options.rounds):
            for phase, cost in one_round(sandbox, earlier):
                costs[phase].append(cost)
    for phase, found in costs.items():
        seconds, megabytes = (median(vars(each)[key] for each in found) for key in ("seconds", "megabytes"))
        print(f"{phase:18}{seconds:7.2f} s{megabytes:6.0f} MB")

    def share(phase):
        pairs = zip(costs[phase], costs[EARLIER], strict=True)
        return f"{phase} / earlier create", median(ours.seconds / theirs.seconds for ours, theirs in pairs)

    met = [verdict(*share(phase), at_most=0.5 if phase == "create" else 0.1) for phase in PHASES]
    met.append(verdict("create, MB", median(each.megabytes for each in costs["create"]), at_most=300))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
