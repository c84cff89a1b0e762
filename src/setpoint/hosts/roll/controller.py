"""Carries out a roll: it begins on the next hosts whenever the budget, the window and the capacity allow."""

import asyncio
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace

from setpoint.hosts import disabling, nova
from setpoint.hosts.capacity.batches import LOOK_AHEAD, Batcher
from setpoint.hosts.capacity.survey import survey
from setpoint.hosts.roll.host import HostRoll
from setpoint.hosts.roll.plan import RollPlan, why_unavailable
from setpoint.hosts.roll.status import RollRecord, RollSpec, Stage
from setpoint.hosts.runner import Outcome, Runner
from setpoint.hosts.spec import EvictionSpec
from setpoint.model.cloud import CloudError
from setpoint.model.problems import first_few


class Roll:
    """One run of a roll. The caller must be inside `RollRecord.holding` while it runs."""

    def __init__(self, spec: RollSpec, plan: RollPlan, record: RollRecord, runner: Runner) -> None:
        self._spec, self._plan, self._record, self._runner = spec, plan, record, runner
        self._status, self._begun = plan.status, deque(plan.begun)
        self._queue = deque(
            name for batch in plan.batches.batches for name in batch if name not in plan.begun
        )
        self._working: dict[str, tuple[EvictionSpec, asyncio.Task[Outcome]]] = {}
        self._changed, self._paused = asyncio.Event(), False
        self._failed: set[str] = set()
        self._reasons, self._not_rolled = dict[str, str](), dict(plan.batches.blocked)
        self._not_rolled |= {name: f"It is {cause}" for name, cause in plan.unavailable.items()}
        self.outcomes: dict[str, Outcome] = {}
        self.stopped_by = ""
        """Why it ended with hosts that it has not begun on."""

    def pause(self) -> bool:
        """Begin on no other host. Returns whether some are in progress."""
        self._paused = True
        self._changed.set()
        if self._working:
            self._runner.listener.waiting("", "Pausing once the hosts in progress are finished")
        return bool(self._working)

    async def run(self) -> None:
        self._store()
        closed_since = None
        try:
            while self._working or ((self._queue or self._begun) and not self.stopped_by):
                changed = self._changed.is_set()
                self._changed.clear()
                if self._paused or self._record.is_paused:
                    self.stopped_by = "It was paused"
                elif not self._is_in_window():
                    closed_since = closed_since or time.time()
                    self._wait_for_window(closed_since)
                elif changed or closed_since or not self._working:
                    closed_since = None
                    await self._begin_more()
                await self._collect()
        finally:
            for _, task in self._working.values():
                task.cancel()
        await self._conclude()

    @property
    def is_complete(self) -> bool:
        """Whether every host that the roll was ever given is finished."""
        return not self._status.unfinished()

    def _is_in_window(self) -> bool:
        return not self._spec.windows or any(each.is_open(time.time()) for each in self._spec.windows)

    def _wait_for_window(self, since: float) -> None:
        windows, limit = " or ".join(each.text for each in self._spec.windows), self._spec.window_seconds
        if self._queue or self._begun:
            self._runner.listener.waiting("", f"Waiting for the window {windows}")
        if limit and time.time() - since > limit:
            self.stopped_by = f"The time limit was reached outside the window {windows}"

    async def _collect(self) -> None:
        """Wait a little, or until a host has reached another stage, and note those that have ended."""
        if self._working or not (self.stopped_by or self._is_in_window()):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), 10 * self._runner.first_poll)
        for name in [name for name, (_, task) in self._working.items() if task.done()]:
            self.outcomes[name] = outcome = self._working.pop(name)[1].result()
            self._failed |= set() if outcome.succeeded else {name}
            self._runner.listener.ended(outcome)
            self._changed.set()
        stages = [self._status.stage(name) for name in self._plan.hosts if name in self._status.hosts]
        self._runner.listener.rolling(stages.count(Stage.DONE), len(self._failed), len(stages))

    async def _begin_more(self) -> None:
        if self.stopped_by or not (self._queue or self._begun):
            return
        if len(self._working) >= (self._spec.max_unavailable or 1):
            return
        try:
            room = await self._room()
            while room and self._begun:  # They are out of service already.
                self._start(replace(self._moving(), host=self._begun.popleft()))
                room -= 1
            if room and not self._begun and (room := min(room, await self._budget_left())):
                await self._begin_batch(room)
        except CloudError as error:
            self.stopped_by = f"The next hosts cannot be chosen: {error}"

    async def _room(self) -> int:
        """How many more hosts may be in progress. It stops the roll once too many have failed."""
        await self._notice_lost_hosts()
        if len(self._failed) > self._spec.max_failures:
            self.stopped_by = f"More hosts have failed than --max-failures allows ({self._spec.max_failures})"
            return 0
        return max(0, (self._spec.max_unavailable or 1) - len(self._working))

    async def _notice_lost_hosts(self) -> None:
        """A finished host that goes down again has failed, and may show that the hook is harmful."""
        services = await nova.services(self._runner.cloud)
        for name in self._finished():
            if services.get(name, {}).get("state") == "down" and name not in self._working:
                self._failed.add(name)
                self.outcomes[name] = Outcome(name, False, f"{name} has gone down since it was rolled")
        for name in list(self._queue):
            if cause := why_unavailable(services.get(name)):
                self._queue.remove(name)
                self._not_rolled[name] = f"It is {cause}"

    async def _budget_left(self) -> int:
        if (budget := self._spec.max_unavailable) is None:
            return 1
        services = await nova.services(self._runner.cloud)
        ours = {*self._plan.pending, *self._plan.begun, *self._failed}
        out = {
            name
            for name, service in services.items()
            if why_unavailable(service) and (name in ours or disabling.by_roll(service))
        }
        if len(out) >= budget and self._queue and not self._working:
            names = first_few(sorted(out))
            self.stopped_by = f"These hosts use up --max-unavailable ({budget}): {names}"
        return max(0, budget - len(out | self._working.keys()))

    async def _begin_batch(self, size: int) -> None:
        """Choose from a fresh survey, since tenants boot and delete servers all the time."""
        draining = [
            spec for name, (spec, _) in self._working.items() if self._status.stage(name) is Stage.DRAINING
        ]
        waiting, step = list(self._queue), size + LOOK_AHEAD
        chunks = [waiting[start : start + step] for start in range(0, len(waiting), step)]
        # The plan's order usually holds, so at first only the hosts that are next in it are read.
        for candidates in filter(None, (waiting[:size], *(chunks[:1] if self._working else chunks))):
            fleet = await survey(self._runner.cloud, [*(spec.host for spec in draining), *candidates])
            for name in self._working.keys() & fleet.hosts.keys():  # It may not be disabled yet.
                fleet.hosts[name].enabled, fleet.hosts[name].in_maintenance = False, True
            # Beside other hosts in progress, room may come back, so no server is stopped for the lack of it.
            moving = replace(self._moving(), forced=self._spec.moving.forced and not self._working)
            batcher = Batcher(fleet, moving)
            serving = (name for name in candidates if name in fleet.hosts and fleet.hosts[name].in_service)
            batch, forecast = batcher.choose(deque(serving), size, draining)
            self._reasons |= batcher.reasons
            overtaken = self._paused or any(task.done() for _, task in self._working.values())
            if batch and not overtaken:  # A host that has just ended may have failed.
                for spec in forecast.planned([*draining, *(replace(moving, host=name) for name in batch)]):
                    if spec.host in batch:
                        self._queue.remove(spec.host)
                        self._start(spec)
            if batch:
                return
        if self._queue and not self._working:
            self.stopped_by = "None of the remaining hosts can be emptied"
            self._not_rolled |= {
                name: self._reasons.get(name, "It is out of service") for name in self._queue
            }

    def _finished(self) -> list[str]:
        return [name for name in self._plan.hosts if self._status.stage(name) is Stage.DONE]

    def _moving(self) -> EvictionSpec:
        return replace(self._spec.moving, preferred=frozenset((*self._finished(), *self._plan.skipped)))

    def _start(self, moving: EvictionSpec) -> None:
        progress = self._status.hosts[moving.host]
        if progress.stage is Stage.PENDING:
            progress.stage = Stage.DRAINING
        rolling = HostRoll(self._status.id, self._spec, moving, progress, self._runner, self._store)
        task = asyncio.create_task(rolling.run())
        task.add_done_callback(lambda _: self._changed.set())
        self._working[moving.host] = moving, task

    def _store(self) -> None:
        self._record.write(self._status)
        self._changed.set()

    async def _conclude(self) -> None:
        if not (self._queue or self._begun):
            self.stopped_by = ""
        with suppress(CloudError):
            await self._notice_lost_hosts()
        for name, reason in self._not_rolled.items():
            self.outcomes[name] = Outcome(name, False, f"{name} was not rolled. {reason}")
