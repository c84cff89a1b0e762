"""The Python API, which `setpoint` exports. docs/python.md describes it."""

import asyncio
import json
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from setpoint.client.checking import ANY_STACK, with_the_rest
from setpoint.client.inputs import read_bundle
from setpoint.client.session import open_session
from setpoint.client.signals import read_signals
from setpoint.client.target import Target
from setpoint.engine.apply.execution import Result
from setpoint.engine.preflight.proposals import Proposal, Request
from setpoint.engine.stacks import Stacks
from setpoint.model.bundle import Bundle
from setpoint.model.cloud import Login
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.resources.catalog import Catalog
from setpoint.template import validation

T = TypeVar("T")
FileName: TypeAlias = str | os.PathLike[str]


@dataclass(frozen=True)
class Cloud:
    """Where to work. Each field means what the command's option of that name does."""

    os_cloud: str | None = None
    sandbox: bool = field(default=False, kw_only=True)
    state: FileName | None = field(default=None, kw_only=True, repr=False)
    signal_url: str | None = field(default=None, kw_only=True)
    signal_listen: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Change:
    resource: str
    action: str
    reason: str
    data_loss: bool
    disruption: str | None = None


@dataclass(frozen=True)
class Plan:
    """What `plan` found, and all that `apply` may do."""

    stack: str
    changes: tuple[Change, ...]
    warnings: tuple[str, ...]
    blockers: tuple[str, ...]
    cloud_name: str
    region: str
    project_id: str
    project_name: str
    _cloud: Cloud = field(repr=False)
    _proposal: Proposal = field(repr=False)


class OperationFailed(SetpointError):
    """The stack is left in `status`. `failures` has the reason for each resource's path."""

    def __init__(self, message: str, status: str, failures: Mapping[str, str]) -> None:
        super().__init__(message)
        self.status, self.failures = status, failures


FROM_THE_ENVIRONMENT = Cloud()


def validate(
    template: FileName, *, environments: Sequence[FileName] = (), parameters: Mapping[str, Any] | None = None
) -> list[Problem]:
    """All errors and warnings that can be found without a cloud."""
    try:
        bundle = _read(template, environments, parameters)
    except InvalidInput as error:
        return with_the_rest(error, offline=True)
    return list(validation.validate(bundle, Catalog(), ANY_STACK, offline=True).problems)


def plan(
    stack: str,
    template: FileName,
    *,
    environments: Sequence[FileName] = (),
    parameters: Mapping[str, Any] | None = None,
    replace: Sequence[str] = (),
    converge: bool = False,
    rollback: bool = False,
    ignore_existing: bool = False,
    timeout_minutes: float = Request.timeout_minutes,
    cloud: Cloud = FROM_THE_ENVIRONMENT,
) -> Plan:
    """What it would take to bring the stack to the template. It changes nothing."""
    bundle = _read(template, environments, parameters)
    request = Request(
        stack,
        bundle,
        _several(replace, "replace"),
        converge,
        rollback,
        _positive(timeout_minutes),
        ignore_existing=ignore_existing,
    )

    async def work(stacks: Stacks) -> tuple[Proposal, Login]:
        return await stacks.plan(request), stacks.place.login

    proposal, login = _run(cloud, stack, work)
    found = proposal.plan
    changes = (
        Change(each.resource, each.action.value, each.reason, each.data_loss, each.disruption)
        for each in found.changes
    )
    warnings = (
        *(problem.message for problem in proposal.problems),
        *found.warnings,
        *login.source.warnings(),
    )
    place = (login.source.cloud_name or login.auth_url, login.region, login.project_id, login.project_name)
    return Plan(stack, tuple(changes), warnings, found.blockers, *place, cloud, proposal)


def apply(plan: Plan) -> None:
    """Carry out exactly this plan, and wait. One that has gone stale is refused."""
    _check(
        _run(plan._cloud, plan._proposal.request.stack, lambda stacks: stacks.apply_exactly(plan._proposal))
    )


def destroy(
    stack: str, *, timeout_minutes: float = Request.timeout_minutes, cloud: Cloud = FROM_THE_ENVIRONMENT
) -> None:
    """Delete the stack and all that it made, without asking, and wait."""

    async def work(stacks: Stacks) -> Result | None:
        proposal = await stacks.plan(Request(stack, None, timeout_minutes=_positive(timeout_minutes)))
        return await stacks.apply(proposal, lambda _: True) if proposal.needed else None

    _check(_run(cloud, stack, work))


def outputs(stack: str, *, cloud: Cloud = FROM_THE_ENVIRONMENT) -> dict[str, Any]:
    """The value of each output. One that cannot be computed is an error."""
    found = _run(cloud, stack, lambda stacks: stacks.outputs(stack))
    if errors := [f"Output {output.name}: {output.error}" for output in found if output.error]:
        raise SetpointError("; ".join(errors))
    return {output.name: output.value for output in found}


def _read(template: FileName, environments: Sequence[FileName], values: Mapping[str, Any] | None) -> Bundle:
    try:
        values = json.loads(json.dumps(dict(values or {})))
    except (TypeError, ValueError):
        raise InvalidInput("Parameters must be text, numbers, booleans, lists or dictionaries.") from None
    return read_bundle(os.fspath(template), _several(environments, "environments"), values=values)


def _several(names: Sequence[FileName], argument: str) -> list[str]:
    """One string would pass for a list of its letters."""
    if isinstance(names, str | os.PathLike):
        raise InvalidInput(f"{argument} must be a list, even of one.")
    return [os.fspath(name) for name in names]


def _positive(minutes: float) -> float:
    if not 0 < minutes < float("inf"):
        raise InvalidInput("timeout_minutes must be a number above zero.")
    return minutes


def _run(cloud: Cloud, stack: str, work: Callable[[Stacks], Awaitable[T]]) -> T:
    state = os.fspath(cloud.state) if cloud.state else os.getenv("SETPOINT_STATE")
    target = Target(cloud.os_cloud, cloud.sandbox, state, stack)

    async def run() -> T:
        async with open_session(target, read_signals(cloud.signal_url, cloud.signal_listen)) as session:
            return await work(session.stacks)

    return asyncio.run(run())


def _check(result: Result | None) -> None:
    if result and not result.succeeded:
        message = f"Stack {result.stack}: {result.state} ({result.reason})"
        raise OperationFailed(message, result.state, result.failures)
