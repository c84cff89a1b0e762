"""What a command costs."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SETPOINT = Path(sys.executable).with_name("setpoint")


@dataclass
class Cost:
    seconds: float
    cpu: float
    megabytes: float = 0
    requests: int = 0


def cost_of(command, **options):
    """From its start to its exit. It must succeed."""
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, **options)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            output.seek(0)
            sys.exit(f"{command} failed:\n{output.read()[-3000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def clean_environment(**variables):
    inherited = {name: text for name, text in os.environ.items() if not name.startswith(("OS_", "SETPOINT_"))}
    inherited.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    return inherited | {name: str(value) for name, value in variables.items()}


def verdict(name, ratio, *, at_least=0, at_most=float("inf")):
    """Prints how a ratio stands to its target, and says whether it meets it."""
    met = at_least <= ratio <= at_most
    target = f"at least {at_least:g}" if at_least else f"at most {at_most:g}"
    print(f"{name:58}{ratio:8.2f}  {target:14}{'' if met else 'MISSED'}".rstrip(), flush=True)
    return met
