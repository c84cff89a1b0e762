"""Runs the host steps for the command line: with each host's status in the store."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Protocol, TypeAlias

from setpoint.hosts import disabling, nova
from setpoint.hosts.capacity.forecast import forecast
from setpoint.hosts.conditions import Kind, Wait
from setpoint.hosts.hooks import running_hooks
from setpoint.hosts.spec import EvictionSpec, HostSpec, Maintenance, Policy
from setpoint.hosts.status import EvictionStatus, HostStatus, Move, Phase, dump
from setpoint.hosts.steps.aggregates import update_aggregates
from setpoint.hosts.steps.evict import evict
from setpoint.hosts.steps.maintenance import judge_eviction, maintain
from setpoint.hosts.steps.offboard import offboard
from setpoint.hosts.steps.onboard import onboard
from setpoint.hosts.steps.restart import restart
from setpoint.model.cloud import Cloud
from setpoint.model.polling import poll_interval
from setpoint.model.problems import SetpointError, first_few
from setpoint.store.hosts import HostRecord, HostRecords

Step: TypeAlias = Callable[[], Awaitable[Wait | None]]
Refusals: TypeAlias = Callable[[Sequence[str]], Awaitable[list[str]]]
"""Given the hosts that were just disabled, it says why they should not have been."""

_SLOWEST_POLL = 5
_GRACE = 30
"""Seconds that an eviction gets after the time limit, to abort its moves and report what is left."""


class Listener(Protocol):
    def waiting(self, host: str, reason: str) -> None: ...
    def moving(self, host: str, moves: Sequence[Move]) -> None: ...
    def ended(self, outcome: "Outcome") -> None: ...
    def rolling(self, finished: int, failed: int, total: int) -> None: ...
    def close(self) -> None: ...


@dataclass(frozen=True)
class Outcome:
    host: str
    succeeded: bool
    message: str
    moves: Sequence[Move] = ()


@dataclass
class _Host:
    name: str
    record: HostRecord
    status: HostStatus
    eviction: EvictionStatus
    deadline: float
    stored: object = None

    def store(self) -> None:
        document = {"host": dump(self.status), "eviction": dump(self.eviction)}
        if document != self.stored:
            self.record.write(document)
            self.stored = document


@dataclass
class Runner:
    """Runs operations on hosts. Lock the hosts with `holding` first."""

    cloud: Cloud
    records: HostRecords
    listener: Listener
    seconds: float = 3600
    first_poll: float = 0.5
    hooks: Path | None = None
    """The folder that has the hooks' folders."""
    _hosts: dict[str, _Host] = field(default_factory=dict)

    @contextmanager
    def holding(self, names: Sequence[str], awaited: Path | None = None) -> Iterator[None]:
        """Lock these hosts, load their status, and start their time limit.

        A host is refused while a killed command's hook runs on it, unless that hook's folder is `awaited`.
        """
        deadline = time.time() + self.seconds
        with ExitStack() as held:
            for name in names:
                record = self.records.of(self.cloud.login, name)
                if not record.lock.acquire():
                    raise SetpointError(f"Another command is working on host {name}.")
                held.callback(record.lock.release)
                if self.hooks and (folders := running_hooks(self.hooks, name) - {awaited}):
                    raise SetpointError(
                        f"A hook is still running for host {name}. Its output is in {folders.pop()}."
                    )
                stored = record.read()
                status, eviction = HostStatus.load(stored.get("host", {})), stored.get("eviction", {})
                self._hosts[name] = _Host(
                    name, record, status, EvictionStatus.load(eviction).renewed(), deadline
                )
                held.callback(self._hosts.pop, name)
            self.cloud.before_change = self._check_locks
            yield

    async def _check_locks(self) -> None:
        for host in self._hosts.values():
            host.record.check_lock()

    def restart_clock(self, name: str) -> None:
        self._hosts[name].deadline = time.time() + self.seconds

    async def run(self, name: str, step: Step) -> Wait | None:
        """Run any step for a held host, until it finishes or is blocked."""
        return await self._run(self._hosts[name], step)

    async def disable(self, name: str, reason: str, why: Maintenance = Maintenance.MANUAL) -> Wait | None:
        host, spec = await self._host(name), HostSpec(name, maintenance=why, reason=reason)
        # An unfinished onboarding is aborted, which removes its test server.
        aborted = partial(onboard, replace(spec, lifecycle=False), host.status, self.cloud)
        return await self._run(host, partial(maintain, spec, host.status, self.cloud), aborted)

    async def disable_all(self, specs: Sequence[HostSpec], refusals: Refusals | None) -> str | None:
        """Disable hosts together, so that no server moves to one that is drained next. Returns any failure.

        Another command may be disabling other hosts at this moment, with any state. So `refusals` is asked
        again afterwards, and the hosts that were in service are put back if it has any.
        """
        services = await nova.services(self.cloud)
        before = {spec.name: services[spec.name] for spec in specs if spec.name in services}
        serving = [name for name, each in before.items() if nova.is_in_service(each)]
        for spec in specs:
            if wait := await self.disable(spec.name, spec.reason, spec.maintenance):
                return wait.reason
        if not (refusals and serving and (found := await refusals(serving))):
            return None
        for name in serving:
            if (service := await nova.service(self.cloud, name)) and disabling.by_setpoint(service):
                await nova.change_service(self.cloud, service, status="enabled")
        return f"The cloud changed meanwhile, so {first_few(serving)} is enabled again. {'. '.join(found)}"

    def lack_of_room(self, specs: Sequence[EvictionSpec]) -> Refusals:
        async def refusals(just_disabled: Sequence[str]) -> list[str]:
            return (await forecast(specs, self.cloud, just_disabled)).refusals

        return refusals

    async def empty_all(
        self, specs: Sequence[EvictionSpec], reason: str, why: Maintenance = Maintenance.MANUAL
    ) -> list[Outcome]:
        """Drain hosts, or for a termination offboard them."""
        guarded = not any(spec.forced or spec.policy is Policy.EVACUATE for spec in specs)
        wanted = [HostSpec(spec.host, maintenance=why, reason=reason) for spec in specs]
        if failure := await self.disable_all(wanted, self.lack_of_room(specs) if guarded else None):
            return [Outcome(spec.host, False, failure) for spec in specs]
        empty = self.offboard if why is Maintenance.TERMINATION else self.drain
        return [await empty(spec, reason) for spec in specs]

    async def drain(
        self, moving: EvictionSpec, reason: str, why: Maintenance = Maintenance.MANUAL
    ) -> Outcome:
        name, host = moving.host, self._hosts[moving.host]
        wait = await self.disable(name, reason, why) or await self._evict(host, moving)
        left = wait or await judge_eviction(HostSpec(name), host.status, self.cloud, host.eviction)
        host.store()
        moves = host.eviction.moves
        if stuck := sum(move.phase == Phase.STUCK for move in moves):
            left = wait or Wait(f"{name} is disabled, but {stuck} of its servers cannot move")
        elif host.eviction.succeeded and (
            staying := [m for m in moves if m.phase in (Phase.SKIPPED, Phase.STOPPED)]
        ):
            how = "stopped or left out" if Policy.STOP in moving.policies else "left out"
            return Outcome(
                name,
                True,
                f"{name} is disabled, and still holds servers that are {how}: {len(staying)}",
                moves,
            )
        return Outcome(name, not left, left.reason if left else f"{name} is disabled and empty", moves)

    async def move(self, moving: EvictionSpec) -> Outcome:
        """Carry out a partial eviction."""
        host = self._hosts[moving.host]
        host.eviction = host.eviction.renewed()
        wait, moves = await self._evict(host, moving), host.eviction.moves
        moved = sum(move.phase == Phase.MOVED for move in moves)
        message = wait.reason if wait else f"Servers moved off {host.name}: {moved} of {len(moves)}"
        return Outcome(host.name, not wait and host.eviction.succeeded, message, moves)

    async def _evict(self, host: _Host, moving: EvictionSpec) -> Wait | None:
        moving = replace(moving, deadline=host.deadline, pause_seconds=25 * self.first_poll)
        return await self._run(host, partial(evict, moving, host.eviction, self.cloud), grace=_GRACE)

    async def enable(self, name: str, *, forced: bool = False, roll: str = "") -> Outcome:
        host = await self._host(name)
        host.status.in_maintenance = True  # It may have been disabled with another state.
        host.status.conditions.pop(Kind.OFFBOARDED, None)
        enabling = partial(maintain, HostSpec(name, forced=forced, roll=roll), host.status, self.cloud)
        restarting = partial(restart, name, host.eviction, set(), self.cloud)
        wait = await self._run(host, enabling, partial(self._finish_moves, host), restarting)
        return Outcome(name, not wait, wait.reason if wait else f"{name} is enabled")

    async def _finish_moves(self, host: _Host) -> Wait | None:
        """Finish the moves of an interrupted drain. The host is enabled by now, so no new ones start."""
        if not any(move.in_flight for move in host.eviction.moves):
            return None
        wait = await evict(EvictionSpec(host.name), host.eviction, self.cloud)
        host.eviction.moves = [move for move in host.eviction.moves if move.in_flight]
        return wait if host.eviction.moves else None

    async def onboard(self, spec: HostSpec) -> Outcome:
        host = await self._host(spec.name)
        if not host.status.conditions.is_true(Kind.ONBOARDING):
            host.status = HostStatus()
        wait = await self._run(host, partial(onboard, spec, host.status, self.cloud))
        untested = (
            "It was in use, and so was not tested" if host.status.adopted else "The smoke test was skipped"
        )
        done = f"{spec.name} is onboarded. {host.status.test_result or untested}"
        return Outcome(spec.name, not wait, wait.reason if wait else done)

    async def offboard(self, moving: EvictionSpec, reason: str) -> Outcome:
        name, host = moving.host, await self._host(moving.host)
        spec = HostSpec(name, maintenance=Maintenance.TERMINATION, reason=reason)
        if await nova.service(self.cloud, name):
            drained = await self.drain(moving, reason, Maintenance.TERMINATION)
            if not drained.succeeded:
                return drained
        host.status.conditions.pop(Kind.OFFBOARDED, None)
        host.status.evicted = True  # Or it has no service to be evicted from. The last step looks again.
        steps = (
            partial(step, spec, host.status, self.cloud) for step in (onboard, update_aggregates, offboard)
        )
        wait = await self._run(host, *steps)
        done = f"{name} is offboarded: its service, resource providers and allocations are gone"
        return Outcome(name, not wait, wait.reason if wait else done, host.eviction.moves)

    async def _host(self, name: str) -> _Host:
        """A held host. Its status is reset if its compute service has registered again with a new id."""
        host, service = self._hosts[name], await nova.service(self.cloud, name)
        if service and host.status.service_id not in ("", service["id"]):
            host.status = HostStatus()
        return host

    async def _run(self, host: _Host, *steps: Step, grace: float = 0) -> Wait | None:
        """Run each step until it finishes, storing the status as it goes.

        Returns the wait that blocked one.
        """
        for step in steps:
            changed_at = time.time()
            while True:
                wait, before = await step(), host.stored
                host.store()
                if grace:
                    self.listener.moving(host.name, host.eviction.moves)
                if wait is None:
                    break
                if wait.blocked:
                    return wait
                if not grace:
                    self.listener.waiting(host.name, wait.reason)
                if time.time() > host.deadline + grace:
                    limit = "The time limit was reached, and the same command carries on from here"
                    return Wait(f"{wait.reason}. {limit}", "blocker")
                changed_at = changed_at if host.stored is before else time.time()
                if wait.on == "work":
                    await asyncio.sleep(
                        poll_interval(time.time() - changed_at, self.first_poll, _SLOWEST_POLL)
                    )
        return None
