"""What it costs the command and the service to refuse input that is past each limit.

    python -m benchmarks.limits [NAME]...

The command is `setpoint validate --offline`, timed in processor seconds. A child's peak memory starts at this
script's own, so the small figures are too high. Each request goes to a new `setpoint serve` with default
settings, and is timed by the clock until it is refused or its stack has failed.
Exits with 1 if one is not refused by its limit, or takes over 2 s or 300 MB.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from setpoint.sandbox.server import Sandbox
from tests.support.api import api_process, sandbox_client
from tests.support.oversized import OVERSIZED, OVERSIZED_REQUESTS


def validate(files: dict[str, str], folder: Path) -> tuple[str, float, float]:
    """The first error, and the processor seconds and peak MB of the command and the processes it starts."""
    for name, text in files.items():
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "setpoint", "validate", "--offline", "-t", "main.yaml"]
    command += ["-e", "env.yaml"] if (folder / "env.yaml").exists() else []
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE) as run:
        errors = [line for line in run.stderr.read().decode().splitlines() if "error: " in line]
        usage = os.wait4(run.pid, 0)[2]
    return errors[-1] if errors else "accepted", usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def create(body: str, folder: Path) -> tuple[str, float, float]:
    """The refusal or the stack's reason, the seconds until then, and the service's peak MB."""
    with (
        Sandbox().in_thread() as sandbox,
        api_process(folder, sandbox.environ("service")) as (url, process),
    ):
        client = sandbox_client(url, sandbox)
        client.create({"first": {"type": "OS::Heat::None"}}, "warm")
        began = time.monotonic()
        answer = client.send("POST", "/stacks", content=body).json()
        reason = answer.get("error", {}).get("message")
        while reason is None:
            time.sleep(0.05)
            [stack] = client.get("/stacks", name="big")["stacks"]
            reason = None if stack["stack_status"].endswith("IN_PROGRESS") else stack["stack_status_reason"]
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]
        return reason, time.monotonic() - began, int(peak) / 1024


def main() -> None:
    missed = False
    for measure, cases in ((validate, OVERSIZED), (create, OVERSIZED_REQUESTS)):
        for name in [each for each in sys.argv[1:] or cases if each in cases]:
            make, words = cases[name]
            with tempfile.TemporaryDirectory() as folder:
                error, seconds, memory = measure(make(), Path(folder))
            fault = "" if words in error else error[:200]
            missed |= bool(fault) or seconds > 2 or memory > 300
            print(f"{measure.__name__:<10}{name:<28}{seconds:6.2f} s {memory:5.0f} MB  {fault}", flush=True)
    sys.exit(missed)


if __name__ == "__main__":
    main()
