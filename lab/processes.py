"""Commands, and daemons that outlive the lab's own command."""

import contextlib
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from lab.settings import BIN, ETC, HOME, IP, LOG, RUN

START_SECONDS = 300

Command = Sequence[object]
# Nothing of the caller's environment, whose proxies and OS_* variables lead elsewhere.
ENV = {
    "PATH": f"{BIN}:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": str(RUN),
    "TMPDIR": str(HOME / "tmp"),
    "LANG": "C.UTF-8",
    "PYTHONUNBUFFERED": "1",
    "PYTHONWARNINGS": "ignore",
    "EVENTLET_NO_GREENDNS": "yes",
    "MALLOC_ARENA_MAX": "2",
}


class LabError(Exception):
    """A failure to report without a traceback."""


def say(message: str) -> None:
    print(f"lab: {message}", file=sys.stderr, flush=True)


def run(command: Command, stdin: str = "", env: Mapping[str, str] = ENV, cwd: Path = HOME) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, input=stdin, env=env, cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise LabError(f"{shlex.join(words)} failed:\n{(done.stdout + done.stderr)[-4000:]}")
    return done.stdout


def tool(program: str, config: str, *arguments: object) -> Command:
    """A program of the core services, with its configuration file."""
    return [BIN / program, "--config-file", ETC / f"{config}.conf", *arguments]


def tail(path: Path, lines: int) -> str:
    return run(["tail", "-n", lines, path])


def remove(path: Path) -> None:
    if path.exists():
        shutil.rmtree(path)


def _stat(pid: int | str) -> list[str]:
    """Return the fields of /proc/PID/stat from the state on; none if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def _identity(pid: int) -> str:
    """Name a process in a way that a reused pid cannot match."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    stat = _stat(pid)
    return f"{pid} {stat[19]} {boot}" if stat and stat[0] != "Z" else ""


def _group_members(group: int) -> list[int]:
    stats = ((path.name, _stat(path.name)) for path in Path("/proc").glob("[0-9]*"))
    return [int(pid) for pid, stat in stats if stat and stat[0] != "Z" and int(stat[2]) == group]


@dataclass
class Daemon:
    """A process group, tracked by a pid file."""

    name: str
    command: Command
    port: int | None = None
    http: bool = False
    probe: Callable[["Daemon"], bool] | None = None
    """Says whether it is healthy, where an answer on its port does not."""
    env: Mapping[str, str] = field(default_factory=dict)
    """Laid over `ENV`."""
    cwd: Path = RUN

    @property
    def pid_file(self) -> Path:
        return RUN / f"{self.name}.pid"

    @property
    def log(self) -> Path:
        return LOG / f"{self.name}.log"

    @property
    def pid(self) -> int | None:
        record = self.pid_file.read_text() if self.pid_file.exists() else ""
        pid = int(record.split()[0]) if record else None
        return pid if pid and _identity(pid) == record else None

    def launch(self) -> None:
        if self.pid:
            return
        if self.port:
            try:
                socket.create_server((IP, self.port)).close()
            except OSError as error:
                raise LabError(f"{self.name} needs port {self.port}: {error.strerror}") from None
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [str(part) for part in self.command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**ENV, **self.env},
                cwd=self.cwd,
                start_new_session=True,
            )
        self.pid_file.write_text(_identity(process.pid))

    def healthy(self) -> bool:
        try:
            if self.probe:
                return self.probe(self)
            if self.http:
                with contextlib.closing(HTTPConnection(IP, self.port, timeout=10)) as api:
                    api.request("GET", "/", headers={"User-Agent": "lab-health"})
                    return api.getresponse().status < 500
            if self.port:
                socket.create_connection((IP, self.port), timeout=2).close()
            return True
        except (OSError, HTTPException, LabError):
            return False

    def wait(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.pid and time.monotonic() < deadline:
            if self.healthy():
                return
            time.sleep(0.3)
        raise LabError(f"{self.name} did not come up; {self.log} ends:\n{tail(self.log, 25)}")

    def stop(self, grace: float = 15) -> None:
        """Send SIGTERM, then SIGKILL to whatever is left of the group after `grace` seconds."""
        if pid := self.pid:
            with contextlib.suppress(ProcessLookupError):
                if grace:
                    os.kill(pid, signal.SIGTERM)
                deadline = time.monotonic() + grace
                while self.pid and time.monotonic() < deadline:
                    time.sleep(0.1)
                os.killpg(pid, signal.SIGKILL)
            deadline = time.monotonic() + 10
            while _group_members(pid) and time.monotonic() < deadline:
                time.sleep(0.05)
        self.pid_file.unlink(missing_ok=True)

    def memory_mib(self) -> int:
        total = 0
        for pid in _group_members(self.pid or -1):
            with contextlib.suppress(OSError, IndexError):
                rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
                total += int(rollup.split("\nPss:")[1].split()[0])
        return total // 1024


def launch(daemons: Iterable[Daemon]) -> None:
    for daemon in daemons:
        daemon.launch()


def wait(daemons: Iterable[Daemon]) -> None:
    for daemon in daemons:
        daemon.wait()


def start(daemons: list[Daemon]) -> None:
    launch(daemons)
    wait(daemons)


def stop(daemons: list[Daemon], grace: float = 15) -> None:
    with ThreadPoolExecutor(len(daemons) or 1) as pool:
        list(pool.map(lambda daemon: daemon.stop(grace), daemons))
