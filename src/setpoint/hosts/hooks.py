"""Runs a user's shell command for one host, with a time limit, and keeps its output.

A hook outlives a command that is killed. Its shell holds a lock on a status file and writes its exit status
there, so the next command can wait for it, and does not repeat one that has finished.
"""

import asyncio
import fcntl
import os
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from setpoint.model.polling import poll_interval
from setpoint.model.problems import SetpointError
from setpoint.store.files import touch_private
from setpoint.store.locks import FileLock

_WRAPPER = 'echo $$ > "$2"; /bin/sh -c "$1" < /dev/null; echo $? >> "$2"'
"""Its standard input is the locked status file, which the hook and its children do not inherit."""
_TAIL_BYTES = 2000
_SECONDS_TO_END = 5
_LOG_BYTES = 2**20
_LOG_SECONDS = 90 * 86400


@dataclass(frozen=True)
class Result:
    status: int | None
    """None if it passed its time limit, and was stopped."""
    log: Path
    last_line: str

    @property
    def failure(self) -> str | None:
        """What went wrong, to follow the hook's name in a message."""
        what = "passed its time limit" if self.status is None else f"exited with {self.status}"
        said = f" ({self.last_line})" if self.last_line else ""
        return None if self.status == 0 else f"{what}{said}. Its output is in {self.log}"


@dataclass(frozen=True)
class Hook:
    kind: str
    """The option that gave it, such as `run`."""
    command: str
    folder: Path
    seconds: float

    def forget(self, host: str) -> None:
        """Drop the exit status of an earlier run. The output is kept."""
        self._file(host, "status").unlink(missing_ok=True)

    async def run(self, host: str) -> Result:
        status, log = self._file(host, "status"), self._file(host, "log")
        try:
            self.forget(host)
            touch_private(status)
            if log.exists() and log.stat().st_size > _LOG_BYTES:
                log.replace(f"{log}.1")
            touch_private(log)
            with status.open("rb") as lock, log.open("a") as output:
                fcntl.flock(lock, fcntl.LOCK_EX)
                print(f"== {datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} --{self.kind}", file=output, flush=True)
                # Not asyncio's, which kills its processes when the command ends.
                process = subprocess.Popen(  # noqa: ASYNC220
                    ["/bin/sh", "-c", _WRAPPER, "hook", self.command, status],
                    stdin=lock,
                    stdout=output,
                    stderr=output,
                    env=os.environ | {"SETPOINT_HOST": host},
                    start_new_session=True,
                )
        except OSError as error:
            raise SetpointError(f"Cannot start the hook for {host}: {error}") from None
        result = await self.result(host)
        ended = await asyncio.to_thread(process.wait)
        return result or Result(ended or 1, log, self._last_line(host))

    async def result(self, host: str) -> Result | None:
        """Wait for the host's latest hook. None if it never started, or was killed with its shell."""
        status, log = self._file(host, "status"), self._file(host, "log")
        if not status.exists():
            return None
        if not await _unlocked(status, status.stat().st_mtime + self.seconds):
            for number in (signal.SIGTERM, signal.SIGKILL):
                with suppress(ProcessLookupError, PermissionError, IndexError):
                    group = int(status.read_text().split()[0])
                    os.killpg(group, number)
                    await _ended(group if number == signal.SIGTERM else 0)
            return Result(None, log, self._last_line(host))
        written = status.read_text().split()
        return Result(int(written[1]), log, self._last_line(host)) if len(written) == 2 else None

    def _file(self, host: str, suffix: str) -> Path:
        return self.folder.absolute() / f"{quote(host, safe='')}.{self.kind}.{suffix}"

    def _last_line(self, host: str) -> str:
        with suppress(OSError), self._file(host, "log").open("rb") as log:
            log.seek(max(0, log.seek(0, os.SEEK_END) - _TAIL_BYTES))
            line = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            return "" if line.endswith(f"Z --{self.kind}") else line[-200:]
        return ""


def remove_old_logs(root: Path) -> None:
    for log in (*root.glob("*/*.log"), *root.glob("*/*.log.1")):
        with suppress(OSError):  # Another command, or another user, may be doing the same.
            if time.time() - log.stat().st_mtime > _LOG_SECONDS:
                log.unlink()


def running_hooks(root: Path, host: str) -> set[Path]:
    """The folders under `root` in which a roll's hook is running for this host."""
    names = [f"{quote(host, safe='')}.{kind}.status" for kind in ("run", "check")]
    return {folder for folder in root.glob("*") if any(_is_locked(folder / name) for name in names)}


def _is_locked(path: Path) -> bool:
    return FileLock(path).is_held()


async def _unlocked(path: Path, deadline: float) -> bool:
    began = time.time()
    while _is_locked(path):
        if time.time() > deadline:
            return False
        await asyncio.sleep(poll_interval(time.time() - began, 0.005, 0.25))
    return True


async def _ended(group: int) -> None:
    """Give a process group time to end. Raises `ProcessLookupError` once it has."""
    deadline = time.time() + _SECONDS_TO_END
    while group and time.time() < deadline:
        with suppress(ChildProcessError):
            os.waitpid(group, os.WNOHANG)  # noqa: ASYNC222
        os.killpg(group, 0)
        await asyncio.sleep(0.05)
