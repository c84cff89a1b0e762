"""The functions that validate, plan, apply and destroy."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace as replace_fields
from typing import Any

from setpoint.client.all_stacks import AllStacks, first_target, read_all
from setpoint.client.checking import ANY_STACK, with_the_rest
from setpoint.client.inputs import read_bundle
from setpoint.client.requests import ChangeOptions
from setpoint.client.session import Session
from setpoint.engine.apply.execution import Result
from setpoint.engine.preflight.requests import Request
from setpoint.model.problems import InvalidInput, Problem
from setpoint.python_api.calling import lock_minutes, run, target_of
from setpoint.python_api.results import (
    FROM_THE_ENVIRONMENT,
    Cloud,
    FileName,
    OperationFailed,
    Plan,
    Plans,
    public_plan,
)
from setpoint.resources.catalog import Catalog
from setpoint.template import validation


def validate(
    template: FileName, *, environments: Sequence[FileName] = (), parameters: Mapping[str, Any] | None = None
) -> list[Problem]:
    """All errors and warnings that can be found without a cloud."""
    try:
        bundle = read_bundle(
            os.fspath(template), _several(environments, "environments"), values=_as_json(parameters)
        )
    except InvalidInput as error:
        return with_the_rest(error, offline=True)
    return list(validation.validate(bundle, Catalog(), ANY_STACK, offline=True).problems)


def plan(
    stack: str,
    template: FileName | None = None,
    *,
    environments: Sequence[FileName] = (),
    parameters: Mapping[str, Any] | None = None,
    replace: Sequence[str] = (),
    converge: bool = False,
    rollback: bool = False,
    ignore_existing: bool = False,
    timeout_minutes: float = Request.timeout_minutes,
    refresh: bool = True,
    targets: Sequence[str] = (),
    exclude: Sequence[str] = (),
    revision: int | None = None,
    cloud: Cloud = FROM_THE_ENVIRONMENT,
) -> Plan:
    """What it would take to bring the stack to the template. It changes nothing."""
    given = ChangeOptions(
        target_of(cloud, stack),
        None if template is None else os.fspath(template),
        _several(environments, "environments"),
        replace=_several(replace, "replace"),
        converge=converge,
        rollback="enabled" if rollback else None,
        timeout=_positive(timeout_minutes),
        ignore_existing=ignore_existing,
        no_refresh=not refresh,
        targets=_several(targets, "targets"),
        excluded=_several(exclude, "exclude"),
        revision=revision,
        values=_as_json(parameters),
    )
    given.read_files()

    async def work(session: Session) -> Plan:
        return public_plan(await session.stacks.plan(await given.request(session)), session.login, cloud)

    return run(cloud, given.target, work)


def plan_all(
    *,
    destroy: bool = False,
    converge: bool = False,
    rollback: bool = False,
    ignore_existing: bool = False,
    timeout_minutes: float = Request.timeout_minutes,
    refresh: bool = True,
    cloud: Cloud,
) -> Plans:
    """A plan for each stack of the cloud's `stacks_file`, or for destroying them. It changes nothing."""
    if cloud.stacks_file is None:
        raise InvalidInput("Give the Cloud a stacks_file.")
    given = ChangeOptions(
        target_of(cloud),
        converge=converge,
        rollback="enabled" if rollback else None,
        timeout=_positive(timeout_minutes),
        ignore_existing=ignore_existing,
        no_refresh=not refresh,
    )
    options = read_all(given, destroys=destroy)

    async def work(first: Session) -> Plans:
        await (stacks := await AllStacks.open(first, options, destroys=destroy)).plan()
        plans = Plans(
            {
                name: public_plan(each, stacks.sessions[name].login, cloud)
                for name, each in stacks.proposals.items()
            }
        )
        plans._cloud, plans._options, plans._proposals, plans._destroys = (
            cloud,
            options,
            stacks.proposals,
            destroy,
        )
        return plans

    return run(cloud, first_target(given.target), work)


def apply(plan: Plan | Plans, *, lock_timeout_minutes: float = 0, supersede: bool = False) -> None:
    """Carry out exactly this plan, and wait. One that has gone stale is refused, as is a busy stack.

    After waiting or superseding it plans again, and goes on if that destroys nothing beyond this plan.
    Only `supersede` undoes an update that was made after the plan.
    """
    if isinstance(plan, Plans):
        return _apply_all(plan, lock_timeout_minutes, supersede)
    stack, proposal = plan._proposal.request.stack, plan._proposal

    async def work(session: Session) -> Result | None:
        await session.stacks.wait_until_idle(stack)
        if not (lock_timeout_minutes or supersede):
            return await session.stacks.apply_exactly(proposal)
        return await session.stacks.apply_within(proposal.request, proposal)

    return _check(run(plan._cloud, target_of(plan._cloud, stack, lock_timeout_minutes, supersede), work))


def _apply_all(plans: Plans, lock_timeout_minutes: float, supersede: bool) -> None:
    if plans.keys() != plans._proposals.keys():
        raise InvalidInput("The plans of plan_all are applied together. Plan a single stack with plan.")

    async def work(first: Session) -> dict[str, Result | None]:
        stacks = await AllStacks.open(first, plans._options, destroys=plans._destroys)
        for name, session in stacks.sessions.items():
            await session.stacks.wait_until_idle(name)
        stacks.proposals = plans._proposals
        return await stacks.apply(plan_again=True)

    target = replace_fields(
        next(iter(plans._options.values())).target,
        lock_timeout=lock_minutes(lock_timeout_minutes),
        supersede=supersede,
    )
    if failed := {
        name: each for name, each in run(plans._cloud, target, work).items() if each and not each.succeeded
    }:
        message = "; ".join(
            f"Stack {name}: {each.state if each.begun else 'not run'} ({each.reason})"
            for name, each in failed.items()
        )
        failures = {
            f"{name}:{path}" if path else name: why
            for name, each in failed.items()
            for path, why in (each.failures or {"": each.reason}).items()
        }
        raise OperationFailed(message, next(iter(failed.values())).state, failures)


def destroy(
    stack: str,
    *,
    timeout_minutes: float = Request.timeout_minutes,
    lock_timeout_minutes: float = 0,
    supersede: bool = False,
    ignore_existing: bool = False,
    cloud: Cloud = FROM_THE_ENVIRONMENT,
) -> None:
    """Delete the stack and all that it made, without asking, and wait. A busy stack is refused."""
    given = ChangeOptions(
        target_of(cloud, stack, lock_timeout_minutes, supersede),
        timeout=_positive(timeout_minutes),
        ignore_existing=ignore_existing,
    )

    async def work(session: Session) -> Result | None:
        await session.stacks.wait_until_idle(stack)
        proposal = await session.stacks.plan(given.destroy_request())
        return await session.stacks.apply(proposal, lambda _: True) if proposal.needed else None

    _check(run(cloud, given.target, work))


def _as_json(values: Mapping[str, Any] | None) -> dict[str, Any]:
    try:
        return dict(json.loads(json.dumps(dict(values or {}))))
    except (TypeError, ValueError):
        raise InvalidInput("Parameters must be text, numbers, booleans, lists or dictionaries.") from None


def _several(names: Sequence[FileName], argument: str) -> list[str]:
    """One string would pass for a list of its letters."""
    if isinstance(names, str | os.PathLike):
        raise InvalidInput(f"{argument} must be a list, even of one.")
    return [os.fspath(name) for name in names]


def _positive(minutes: float) -> float:
    if not 0 < minutes < float("inf"):
        raise InvalidInput("timeout_minutes must be a number above zero.")
    return minutes


def _check(result: Result | None) -> None:
    if result and not result.succeeded:
        message = f"Stack {result.stack}: {result.state} ({result.reason})"
        raise OperationFailed(message, result.state, result.failures)
