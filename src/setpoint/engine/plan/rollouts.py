"""Plans how a group gets from its stored members to the desired ones. Planning and applying share it."""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from typing import cast

from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.plan.scope import Outcome, Scope
from setpoint.model.groups import GroupType
from setpoint.model.plans import Roll
from setpoint.model.records import ResourceInstance
from setpoint.model.values import Unknown
from setpoint.template.stack import Stack
from setpoint.template.tally import placed
from setpoint.template.validation.size import Counter


@dataclass(frozen=True)
class RolloutPlan:
    outcome: Outcome
    roll: Roll | None = None
    floor: int = 0
    """How many members must stay in service, even if nothing rolls."""


def plan_rollout(
    scope: Scope,
    desired: DesiredState,
    kept: ResourceInstance | None,
    options: OperationOptions,
    changing: Callable[[Scope], Set[str]],
) -> RolloutPlan:
    """Expand a nested stack or group, and plan its batches. `changing` names the members that change."""
    name, group = desired.definition.name, desired.type
    above = [path.rpartition("/") for path in options.adopted or ()]
    adopted = [member for parent, _, member in above if parent == desired.path]
    if isinstance(group, GroupType) and not adopted:
        _count_ahead(scope, desired)
    outcome = scope.open(name, kept, desired.marked, undoing=options.rolling_back, adopted=adopted)
    if not (isinstance(group, GroupType) and outcome.inner and outcome.expansion and outcome.group_state):
        return RolloutPlan(outcome)
    if outcome.own and outcome.own.whole:  # A rollback to what was given to the group's stack itself.
        return RolloutPlan(outcome)
    group_state, expansion, creating = outcome.group_state, outcome.expansion, not (kept and kept.made)
    if (rolling := group.rolling(desired.properties, group_state.update_policy, creating)) is None:
        return RolloutPlan(outcome)

    sound, members = group_state.sound, [member.name for member in expansion.members]
    outdated = sound & changing(outcome.inner) & set(members) if sound else frozenset()
    floor = rolling.floor(len(members))
    if not outdated and not creating:
        return RolloutPlan(outcome, floor=floor)
    if count := rolling.surge_members(members, sound, outdated):
        wider = group.with_surge_members(desired.marked, group_state, expansion, outdated, count)
        succeeded = set(members) - {member.name for member in wider.members}
        if succeeded.isdisjoint(_restored_members(desired.path, options)):  # A successor would lack the data.
            expansion, outcome = wider, scope.open_group(name, kept, group_state, wider, outcome.own)
            members = [member.name for member in expansion.members]
    surge_members = [member.name for member in expansion.surge_members]
    batches = rolling.batches(members, surge_members, sound, group_state.failed, outdated)
    leaving = sorted({*group_state.existing, *surge_members} - set(members))
    roll = Roll(
        desired.path, tuple(map(tuple, batches)), rolling.pause, floor, tuple(surge_members), tuple(leaving)
    )
    return RolloutPlan(outcome, roll if batches else None, floor)


def _count_ahead(scope: Scope, desired: DesiredState) -> None:
    """Count a group at all depths, so that one that cannot fit is refused before any member is worked on."""
    stack, tally = cast(Stack, scope.definition), scope.observer.tally
    inner = replace(scope.identity, name=Unknown(desired.path, "stack name"), id=Unknown(desired.path))
    group = stack.resources[desired.definition.name]
    count = Counter(stack.scope.library, tally, inner).expanded(stack, group, desired.marked)
    with placed(group):
        tally.expect(desired.path, count)


def _restored_members(group: str, options: OperationOptions) -> set[str]:
    inside = (path for path in options.restored if path.startswith(f"{group}/"))
    return {path.removeprefix(f"{group}/").partition("/")[0] for path in inside}


def exceeds_timeout(roll: Roll, options: OperationOptions) -> str | None:
    pauses = roll.pause * (len(roll.batches) - 1)
    if pauses < options.timeout_minutes * 60:
        return None
    return (
        f"The pauses between its batches come to {pauses:g} seconds, and the operation times out after "
        f"{options.timeout_minutes:g} minutes. Shorten them, or give a longer timeout."
    )
