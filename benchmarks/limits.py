"""What it costs `setpoint validate --offline` to refuse input that is past each limit.

    python -m benchmarks.limits [NAME]...

A child's peak memory starts at this script's own, so the small figures are too high.
Exits with 1 if one is not refused by its limit, or takes over 2 s or 500 MB.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.oversized import OVERSIZED


def measure(files: dict[str, str], folder: Path) -> tuple[str, float, float]:
    """The first error, and the processor seconds and peak MB of the command and the processes it starts."""
    for name, text in files.items():
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "setpoint", "validate", "--offline", "-t", "main.yaml"]
    command += ["-e", "env.yaml"] if (folder / "env.yaml").exists() else []
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE) as run:
        errors = [line for line in run.stderr.read().decode().splitlines() if "error: " in line]
        usage = os.wait4(run.pid, 0)[2]
    return errors[-1] if errors else "accepted", usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    missed = False
    for name in sys.argv[1:] or OVERSIZED:
        make, words = OVERSIZED[name]
        with tempfile.TemporaryDirectory() as folder:
            error, seconds, memory = measure(make(), Path(folder))
        fault = "" if words in error else error[:200]
        missed |= bool(fault) or seconds > 2 or memory > 500
        print(f"{name:<28}{seconds:6.2f} s {memory:5.0f} MB  {fault}", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
