"""Making sure that a host is off before its servers are rebuilt elsewhere."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from setpoint.hosts import nova
from setpoint.hosts.conditions import Wait
from setpoint.hosts.hooks import Hook
from setpoint.hosts.runner import Outcome, Runner
from setpoint.hosts.steps.health import reports
from setpoint.model.cloud import Cloud, CloudError

_WATCHED_POLLS = 300
"""On a real cloud that is a minute: the silence after which Nova itself takes a host to be down."""
_AGENT_POLLS = 450
"""On a real cloud that is 90 seconds. Neutron takes an agent to be dead after 75."""


async def fence_all(fence: Hook | None, hosts: Sequence[str], runner: Runner) -> list[Outcome]:
    """Fence held hosts. Returns the outcomes of those that may still be on, which must be left alone.

    With no hook, it looks for signs of life: from Neutron's agents, and from a service that is forced down.
    """

    async def failure(host: str) -> str | None:
        watched_until = time.time() + _AGENT_POLLS * runner.first_poll
        if fence:
            runner.listener.waiting(host, "Running the hook --fence")
            if failed := (await fence.run(host)).failure:
                return f"The hook --fence {failed}"
            runner.restart_clock(host)
        elif alive := await runner.run(host, partial(_await_dead_agents, host, runner.cloud, watched_until)):
            return alive.reason
        elif not (await nova.service(runner.cloud, host) or {}).get("forced_down"):
            return None
        wait = await runner.run(
            host, _Silence(host, runner.cloud, time.time() + _WATCHED_POLLS * runner.first_poll)
        )
        return wait.reason if wait else None

    failures = zip(hosts, await asyncio.gather(*map(failure, hosts)), strict=True)
    return [Outcome(host, False, f"{host} was not evacuated. {why}") for host, why in failures if why]


async def _await_dead_agents(host: str, cloud: Cloud, until: float) -> Wait | None:
    """An agent that stays alive shows that only nova-compute has stopped, which leaves its guests running."""
    try:
        alive = ", ".join(sorted((await reports(cloud, host)).agents))
    except CloudError as error:
        return Wait(f"Cannot see whether it is off: {error}. With --fence, Neutron is not asked", "blocker")
    if alive and time.time() > until:
        return Wait(
            f"It is not off: {alive} on {host} still reports. Power it off, or use --fence", "blocker"
        )
    return Wait(f"Waiting for Neutron to see that {alive} on {host} is down") if alive else None


@dataclass
class _Silence:
    """A step for after the fence hook. It ends once Nova agrees that the host is down, and forces it down.

    A report from nova-compute shows that the hook was wrong, as when it has powered off another machine.
    """

    host: str
    cloud: Cloud
    watched_until: float
    """For a host that is forced down, whose state says nothing."""
    _heartbeat: str | None = None

    async def __call__(self) -> Wait | None:
        try:
            if (service := await nova.service(self.cloud, self.host)) is None:
                return Wait(f"Nova has no compute service on {self.host}", "blocker")
            heartbeat = service["updated_at"] or ""
            if self._heartbeat not in (None, heartbeat):
                return Wait(f"It is not off: nova-compute on {self.host} still reports", "blocker")
            self._heartbeat = heartbeat
            if service["state"] == "up" or (service["forced_down"] and time.time() < self.watched_until):
                return Wait(f"Waiting for Nova to see that {self.host} is down")
            if not service["forced_down"]:
                await nova.change_service(self.cloud, service, forced_down=True)
        except CloudError as error:
            return Wait(f"Cannot force {self.host} down: {error}", "blocker")
        return None
