"""Runs Heat's own test suites against `setpoint serve` on the lab.

    python -m scripts.conformance [PATTERN]

The suites load the tempest plugin's tests twice. Those with fixed stack names would collide with
themselves, on Heat too, so they run one at a time.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.lab_api import served_on_the_lab
from tests.support.shared import SHARED

FIXED_NAMES = "test_heat_api|test_nova_server_networks"


def run(pattern, jobs):
    with tempfile.TemporaryDirectory() as folder, served_on_the_lab(Path(folder)) as (address, _):
        command = [SHARED / "conformance/conformance", "--endpoint", f"{address}/v1/%(project_id)s"]
        return subprocess.run([*command, "--jobs", str(jobs), pattern]).returncode


if __name__ == "__main__":
    if sys.argv[1:]:
        sys.exit(run(sys.argv[1], 4))
    sys.exit(max(run(f"^(?!.*({FIXED_NAMES}))", 4), run(FIXED_NAMES, 1)))
