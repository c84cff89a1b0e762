"""Commands, and daemons that outlive the script."""

import contextlib
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

Command = Sequence[object]


class Failure(Exception):
    """Reported without a traceback."""


def run(command: Command, env: Mapping[str, str] | None = None, cwd: Path | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise Failure(f"{shlex.join(words)} failed:\n{(done.stdout + done.stderr)[-3000:]}")
    return done.stdout


def _fingerprint(pid: int) -> str | None:
    """With its boot and start time, so that a later holder of the number is not mistaken for it."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    except OSError:
        return None
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return None if state == "Z" else f"{pid} {boot} {fields[18]}"


class Daemon:
    """A process group, known by a file that `start` writes."""

    def __init__(self, record: Path) -> None:
        self.record = record

    @property
    def pid(self) -> int | None:
        if not self.record.exists():
            return None
        recorded = self.record.read_text()
        pid = int(recorded.split()[0])
        return pid if _fingerprint(pid) == recorded else None

    def start(self, command: Command, env: Mapping[str, str], log: Path) -> None:
        with log.open("ab") as output:
            process = subprocess.Popen(
                [str(word) for word in command],
                env=env,
                cwd=self.record.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        if fingerprint := _fingerprint(process.pid):
            self.record.write_text(fingerprint)

    def stop(self) -> None:
        """At once: its data is thrown away too."""
        if pid := self.pid:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, signal.SIGKILL)
            while self.pid:
                time.sleep(0.05)
        self.record.unlink(missing_ok=True)
