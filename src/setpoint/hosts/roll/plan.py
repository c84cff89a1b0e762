"""What a roll has left to do, and in which batches."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from setpoint.hosts import disabling
from setpoint.hosts.capacity.batches import Batcher, Batches
from setpoint.hosts.capacity.survey import survey
from setpoint.hosts.hooks import Hook
from setpoint.hosts.nova import Record
from setpoint.hosts.roll.status import HostProgress, RollSpec, RollStatus, Stage
from setpoint.model.cloud import Cloud
from setpoint.model.problems import InvalidInput

_HOOKS_AT_ONCE = 8
_CANNOT_RUN = (126, 127)


@dataclass
class RollPlan:
    status: RollStatus
    hosts: Sequence[str]
    finished: list[str] = field(default_factory=list)
    """The hosts that an earlier run of this roll has finished."""
    skipped: list[str] = field(default_factory=list)
    """The hosts that `--skip-if` leaves out."""
    unavailable: dict[str, str] = field(default_factory=dict)
    """The hosts that are out of service for another cause, and are left alone, each with that cause."""
    begun: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    """Those that have begun, and that Nova's reason shows to have failed."""
    taken_over: dict[str, str] = field(default_factory=dict)
    """Those that another roll has begun and has not failed, and may still be at work on, each with its id."""
    pending: list[str] = field(default_factory=list)
    batches: Batches = field(default_factory=Batches)


async def plan_roll(
    spec: RollSpec, hosts: Sequence[str], services: Mapping[str, Record], status: RollStatus, cloud: Cloud
) -> RollPlan:
    """Plan the rest of a roll. `status` is brought up to date, but not stored."""
    plan = RollPlan(status, hosts)
    status.hosts = {name: progress for name, progress in status.hosts.items() if name in services}
    for name in hosts:
        _classify(plan, name, services[name])
    rolls = {name: roll for name in plan.begun if (roll := disabling.by_roll(services[name]))}
    plan.failed = [name for name in rolls if not disabling.roll_at_work(services[name])]
    plan.taken_over = {
        name: roll for name, roll in rolls.items() if roll != status.id and name not in plan.failed
    }
    unknown = [
        name
        for name, roll in rolls.items()
        if status.stage(name) is Stage.PENDING
        or (roll != status.id and status.stage(name) is not Stage.RUNNING)
    ]
    skipped = await _skipped_hosts(spec.skip_if, [*plan.pending, *unknown], plan.unavailable)
    for name in unknown:  # Another roll, or another state, disabled it.
        status.hosts[name] = HostProgress(Stage.RETURNING if name in skipped else Stage.DRAINING)
    plan.skipped = [name for name in (*plan.pending, *plan.unavailable) if name in skipped]
    plan.unavailable = {name: cause for name, cause in plan.unavailable.items() if name not in skipped}
    plan.pending = [name for name in plan.pending if name not in skipped]
    for name in plan.pending:
        status.hosts[name] = HostProgress(agents=status.hosts.get(name, HostProgress()).agents)
    for name in (*plan.skipped, *plan.unavailable):
        status.hosts.pop(name, None)
    if plan.begun or plan.pending:
        fleet = await survey(cloud, [*plan.begun, *plan.pending])
        for name in plan.begun:
            if status.stage(name) not in (Stage.DRAINING, Stage.RUNNING):
                fleet.hosts[name].servers.clear()
        moving = replace(spec.moving, preferred=frozenset((*plan.finished, *plan.skipped)))
        plan.batches = Batcher(fleet, moving).plan(plan.pending, plan.begun, spec.max_unavailable or 1)
    return plan


def _classify(plan: RollPlan, name: str, service: Record) -> None:
    stage = plan.status.stage(name)
    if stage is Stage.DONE:
        plan.finished.append(name)
    elif disabling.by_roll(service) or stage not in (Stage.PENDING, Stage.DRAINING):
        plan.begun.append(name)
    elif cause := why_unavailable(service):
        plan.unavailable[name] = cause
    else:
        plan.pending.append(name)


def why_unavailable(service: Record | None) -> str | None:
    if service is None or "id" not in service:
        return "unknown to Nova"
    if service["status"] != "enabled":
        return f"disabled ({service['disabled_reason'] or 'with no reason'})"
    return None if service["state"] == "up" else "down"


async def _skipped_hosts(hook: Hook | None, serving: Sequence[str], unavailable: Collection[str]) -> set[str]:
    """The hosts that `--skip-if` leaves out. It need not answer for one that is out of service."""
    if hook is None:
        return set()
    hosts = [*serving, *unavailable]
    slots = asyncio.Semaphore(_HOOKS_AT_ONCE)

    async def ask(host: str) -> bool:
        async with slots:
            result = await hook.run(host)
        # That is no answer, and must not be taken for "no".
        if result.status in (None, *_CANNOT_RUN) and host not in unavailable:
            raise InvalidInput(f"The hook --skip-if for {host} {result.failure}.")
        return result.status == 0

    answers = await asyncio.gather(*map(ask, hosts))
    return {host for host, skip in zip(hosts, answers, strict=True) if skip}
