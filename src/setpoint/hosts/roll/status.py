"""The options of a roll, and its stored progress."""

import hashlib
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum

import msgspec
from msgspec import Struct, field

from setpoint.hosts.hooks import Hook
from setpoint.hosts.roll.window import Window
from setpoint.hosts.spec import EvictionSpec
from setpoint.model.cloud import Login
from setpoint.model.problems import SetpointError
from setpoint.store.hosts import HostRecord, HostRecords


@dataclass(frozen=True)
class RollSpec:
    run: Hook
    moving: EvictionSpec
    """The options of every drain, whatever its host."""
    check: Hook | None = None
    skip_if: Hook | None = None
    max_unavailable: int | None = None
    """Failed hosts count against it. None means one host at a time, beside those that failed."""
    max_failures: int = 0
    windows: tuple[Window, ...] = ()
    window_seconds: float | None = None
    """How long to wait for a window, if not until it opens."""
    reason: str = ""
    reboots: bool = True
    """Whether to wait for each host to reboot after the hook, where Nova tells its uptime."""
    take_over: tuple[str, ...] = ()
    """The ids of the rolls that the user knows to have ended."""


class Stage(StrEnum):
    PENDING = "Pending"
    DRAINING = "Draining"
    RUNNING = "Running"
    """The hook was started. Whether it has ended is in its status file."""
    RETURNING = "Returning"
    CHECKING = "Checking"
    ENABLING = "Enabling"
    DONE = "Done"


class HostProgress(Struct):
    stage: Stage = Stage.PENDING
    agents: list[str] | None = None
    """The Neutron agents that were alive before the hook first ran."""
    booted_at: float | None = None
    """When the host had booted at the latest, as read before the hook last ran. None if Nova did not tell."""


class RollStatus(Struct):
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    began_at: float = field(default_factory=time.time)
    hosts: dict[str, HostProgress] = field(default_factory=dict)

    def restarted(self) -> "RollStatus":
        """A new roll. It still waits for a hook that is running, rather than start a second one."""
        running = {name: each for name, each in self.hosts.items() if each.stage is Stage.RUNNING}
        return RollStatus(self.id, hosts=running)

    def unfinished(self) -> list[str]:
        return [name for name, each in self.hosts.items() if each.stage is not Stage.DONE]

    def stage(self, host: str) -> Stage:
        return self.hosts[host].stage if host in self.hosts else Stage.PENDING


class RollRecord:
    """Where rolls are stored: beside the hosts, under names that no host can have.

    A roll is known by its hook. One roll runs at a time, since two would each use the whole budget.
    """

    def __init__(self, records: HostRecords, login: Login, command: str = "") -> None:
        self._record = records.of(
            login, f"roll {hashlib.sha256(command.encode(errors='replace')).hexdigest()}"
        )
        self._running, self._pause = records.of(login, "roll running"), records.of(login, "roll pause")

    def read(self) -> RollStatus | None:
        """The progress of the roll, if it has begun and is not complete."""
        stored = self._record.read()
        return msgspec.convert(stored, RollStatus) if stored else None

    def write(self, status: RollStatus | None) -> None:
        self._running.check_lock()
        self._record.write(msgspec.to_builtins(status or {}))

    @contextmanager
    def holding(self) -> Iterator[None]:
        with _held(self._running), _held(self._record):
            self._set_pause(False)
            yield

    def pause(self) -> None:
        if not self._running.lock.is_held():
            raise SetpointError("No roll is running on this cloud with this state.")
        self._set_pause(True)

    @property
    def is_paused(self) -> bool:
        return bool(self._pause.read().get("paused"))

    def _set_pause(self, paused: bool) -> None:
        with _held(self._pause):
            self._pause.write({"paused": paused})


@contextmanager
def _held(record: HostRecord) -> Iterator[None]:
    if not record.lock.acquire():
        raise SetpointError("Another roll is running on this cloud. `hosts roll --pause` stops it.")
    try:
        yield
    finally:
        record.lock.release()
