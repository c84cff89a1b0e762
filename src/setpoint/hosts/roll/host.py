"""Takes one host through a roll. Each stage is stored before it begins."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from setpoint.hosts import disabling, moves, nova
from setpoint.hosts.hooks import Hook
from setpoint.hosts.roll.status import HostProgress, RollSpec, Stage
from setpoint.hosts.runner import Outcome, Runner
from setpoint.hosts.spec import EvictionSpec
from setpoint.hosts.status import Move
from setpoint.hosts.steps.health import await_reports, reports
from setpoint.model.problems import SetpointError
from setpoint.store.errors import StoreError


class _HostFailed(SetpointError):
    pass


@dataclass
class HostRoll:
    spec: RollSpec
    moving: EvictionSpec
    progress: HostProgress
    runner: Runner
    stored: Callable[[], None]
    """Called whenever the progress has changed."""
    _moves: tuple[Move, ...] = ()

    async def run(self) -> Outcome:
        name = self.moving.host
        try:
            with self.runner.holding([name]):
                await self._advance(name)
        except StoreError:
            raise
        except SetpointError as error:
            return Outcome(name, False, f"{name} failed: {str(error).rstrip('.')}", self._moves)
        return Outcome(name, True, f"{name} is rolled and enabled", self._moves)

    async def _advance(self, name: str) -> None:
        spec, progress, runner = self.spec, self.progress, self.runner
        if progress.stage is Stage.RUNNING:
            await self._hook(spec.run, Stage.DRAINING, Stage.RUNNING, Stage.RETURNING)
        if progress.stage is Stage.CHECKING and spec.check:
            await self._hook(spec.check, Stage.RETURNING, Stage.CHECKING, Stage.ENABLING)
        if progress.stage in (Stage.PENDING, Stage.DRAINING):
            self._enter(Stage.DRAINING)
            await self._drain(name)
            await self._hook(spec.run, Stage.DRAINING, Stage.RUNNING, Stage.RETURNING)
        if progress.stage is not Stage.ENABLING:
            runner.restart_clock(name)
            since = await reports(runner.cloud, name)
            if wait := await runner.run(
                name, partial(await_reports, name, progress.agents or (), since, runner.cloud)
            ):
                raise _HostFailed(wait.reason)
            if spec.check:
                await self._hook(spec.check, Stage.RETURNING, Stage.CHECKING, Stage.ENABLING)
            self._enter(Stage.ENABLING)
        runner.restart_clock(name)
        service = await nova.service(runner.cloud, name)
        if service and disabling.by_setpoint(service) and not disabling.by_roll(service):
            raise _HostFailed(f"It stays disabled for other work ({service['disabled_reason']})")
        if not (outcome := await runner.enable(name)).succeeded:
            raise _HostFailed(outcome.message)
        self._enter(Stage.DONE)

    async def _drain(self, name: str) -> None:
        cloud, reason = self.runner.cloud, ": ".join(filter(None, (disabling.ROLL, self.spec.reason)))
        outcome = await self.runner.drain(self.moving, reason)
        self._moves = tuple(outcome.moves)
        if not outcome.succeeded:
            raise _HostFailed(outcome.message)
        if self.progress.agents is None:
            self.progress.agents = sorted((await reports(cloud, name)).agents)
        service = await nova.service(cloud, name)
        if not service or not disabling.by_roll(service):
            raise _HostFailed("Someone else has changed its service, so the hook was not run")
        for server_id in await nova.occupants(cloud, name):
            server = await nova.server(cloud, server_id)
            if server and (server[nova.TASK] or not moves.stays_off(self.moving, server)):
                raise _HostFailed(f"{server['name']} ({server_id}) is on it, so the hook was not run")

    async def _hook(self, hook: Hook, before: Stage, during: Stage, after: Stage) -> None:
        """Run a hook, or learn how the one ended that an earlier command started."""
        name = self.moving.host
        self.runner.listener.waiting(name, f"Running the hook --{hook.kind}")
        if self.progress.stage is during:
            result = await hook.result(name)
        else:
            hook.forget(name)
            self._enter(during)
            result = await hook.run(name)
        self._enter(after if result and not result.failure else before)
        if result and result.failure:
            raise _HostFailed(f"The hook --{hook.kind} {result.failure}")

    def _enter(self, stage: Stage) -> None:
        self.progress.stage = stage
        self.stored()
