"""Takes one host through a roll. Each stage is stored before it begins."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from setpoint.hosts import disabling, moves, nova
from setpoint.hosts.capacity.forecast import emptied_zones
from setpoint.hosts.hooks import Hook
from setpoint.hosts.roll.status import HostProgress, RollSpec, Stage
from setpoint.hosts.runner import Outcome, Runner
from setpoint.hosts.spec import EvictionSpec, HostSpec, Maintenance
from setpoint.hosts.status import Move
from setpoint.hosts.steps.health import await_reboot, await_reports, booted_at, reports
from setpoint.model.cloud import CloudError
from setpoint.model.problems import SetpointError
from setpoint.store.errors import StoreError

_SECONDS_TO_MARK = 30
"""Nova calls a host that it takes to be up, so disabling one that has just died can stall."""


class _HostFailed(SetpointError):
    pass


@dataclass
class HostRoll:
    roll: str
    """The id of the roll."""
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
            with self.runner.holding([name], awaited=self.spec.run.folder):
                await self._claim(name)
                try:
                    await self._advance(name)
                except _HostFailed as error:
                    raise _HostFailed(f"{str(error).rstrip('.')}{await self._mark_as_failed(name)}") from None
        except StoreError:
            raise
        except SetpointError as error:
            return Outcome(name, False, f"{name} failed: {str(error).rstrip('.')}", self._moves)
        return Outcome(name, True, f"{name} is rolled and enabled", self._moves)

    async def _claim(self, name: str) -> None:
        """Show other rolls that this one is at work on a host which a roll has left disabled."""
        service = await nova.service(self.runner.cloud, name)
        if not service or not disabling.by_roll(service):
            return
        if (roll := disabling.roll_at_work(service)) == self.roll:
            return
        if roll and roll not in self.spec.take_over:
            raise SetpointError(f"Another roll has begun on it ({service['disabled_reason']})")
        reason = disabling.marked(self._reason())
        await nova.change_service(self.runner.cloud, service, status="disabled", disabled_reason=reason)

    async def _mark_as_failed(self, name: str) -> str:
        """Say so in Nova's reason, and disable the host if someone has enabled it. Returns what to add."""
        with suppress(CloudError, TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_MARK):
                if not (service := await nova.service(self.runner.cloud, name)):
                    return ""
                unverified = service["status"] == "enabled" and self.progress.stage is Stage.RETURNING
                if (unverified or self._holds(service)) and await self._disable(name, failed=True):
                    return ". It is still enabled"
        return ""

    async def _disable(self, name: str, *, failed: bool = False) -> str | None:
        async def refusals(just_disabled: Sequence[str]) -> list[str]:
            services = await nova.services(self.runner.cloud)
            hosts = {
                host: (each.get("zone", ""), nova.is_in_service(each)) for host, each in services.items()
            }
            return emptied_zones(hosts, just_disabled)

        spec = HostSpec(name, maintenance=Maintenance.MANUAL, reason=self._reason(failed=failed))
        return await self.runner.disable_all([spec], None if self.spec.moving.forced else refusals)

    def _reason(self, *, failed: bool = False) -> str:
        return disabling.roll_reason(self.roll, self.spec.reason, failed=failed)

    def _holds(self, service: nova.Record) -> bool:
        return disabling.by_roll(service) == self.roll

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
            await self._await_return(name)
            if spec.check:
                await self._hook(spec.check, Stage.RETURNING, Stage.CHECKING, Stage.ENABLING)
            self._enter(Stage.ENABLING)
        runner.restart_clock(name)
        service = await nova.service(runner.cloud, name)
        if service and disabling.by_setpoint(service) and not self._holds(service):
            raise _HostFailed(
                f"It stays disabled for other work ({service['disabled_reason']}). "
                f"Once that is done, run `setpoint hosts enable {name}`"
            )
        if not (outcome := await runner.enable(name, roll=self.roll)).succeeded:
            raise _HostFailed(outcome.message)
        self._enter(Stage.DONE)

    async def _await_return(self, name: str) -> None:
        """A hook may end before the reboot that it has asked for begins, so only later reports count."""
        runner, booted = self.runner, self.progress.booted_at
        runner.restart_clock(name)
        if (
            self.spec.reboots
            and booted is not None
            and (wait := await runner.run(name, partial(await_reboot, name, booted, runner.cloud)))
        ):
            raise _HostFailed(wait.reason)
        agents, since = self.progress.agents or (), await reports(runner.cloud, name)
        if wait := await runner.run(name, partial(await_reports, name, agents, since, runner.cloud)):
            raise _HostFailed(wait.reason)

    async def _drain(self, name: str) -> None:
        cloud = self.runner.cloud
        if failure := await self._disable(name):
            raise _HostFailed(failure)
        outcome = await self.runner.drain(self.moving, self._reason())
        self._moves = tuple(outcome.moves)
        if not outcome.succeeded:
            raise _HostFailed(outcome.message)
        if self.progress.agents is None:
            self.progress.agents = sorted((await reports(cloud, name)).agents)
        try:
            self.progress.booted_at = await booted_at(cloud, name) if self.spec.reboots else None
        except CloudError as error:
            raise _HostFailed(f"The hook was not run, since its reboot could not be seen: {error}") from None
        service = await nova.service(cloud, name)
        if not service or not self._holds(service):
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
