"""How a group gets from its stored members to the wanted ones. Planning and applying both ask."""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from typing import cast

from setpoint.engine.plan.candidates import Wishes
from setpoint.engine.plan.desired import Wanted
from setpoint.engine.plan.scope import Outcome, Scope
from setpoint.model.groups import GroupType
from setpoint.model.plans import Roll
from setpoint.model.records import Instance
from setpoint.model.values import Unknown
from setpoint.template.stack import Stack
from setpoint.template.tally import placed
from setpoint.template.validation.size import Counter


@dataclass(frozen=True)
class Course:
    outcome: Outcome
    roll: Roll | None = None
    floor: int = 0
    """How many members must stay in service, even if nothing rolls."""


def chart(
    scope: Scope, wanted: Wanted, kept: Instance | None, wishes: Wishes, changing: Callable[[Scope], Set[str]]
) -> Course:
    """`changing` plans the members' stack, and names those that would change. It is asked only if need be."""
    name, group = wanted.definition.name, wanted.type
    above = [path.rpartition("/") for path in wishes.adopted or ()]
    adopted = [member for parent, _, member in above if parent == wanted.path]
    if isinstance(group, GroupType) and not adopted:
        _count_ahead(scope, wanted)
    outcome = scope.open(name, kept, wanted.marked, undoing=wishes.rolling_back, adopted=adopted)
    if not (isinstance(group, GroupType) and outcome.inner and outcome.expansion and outcome.situation):
        return Course(outcome)
    situation, expansion, creating = outcome.situation, outcome.expansion, not (kept and kept.made)
    if (rolling := group.rolling(wanted.properties, situation.update_policy, creating)) is None:
        return Course(outcome)

    sound, members = situation.sound, [member.name for member in expansion.members]
    outdated = sound & changing(outcome.inner) & set(members) if sound else frozenset()
    floor = rolling.floor(len(members))
    if not outdated and not creating:
        return Course(outcome, floor=floor)
    if count := rolling.spares(members, sound, outdated):
        wider = group.with_spares(wanted.marked, situation, expansion, outdated, count)
        succeeded = set(members) - {member.name for member in wider.members}
        if succeeded.isdisjoint(_restored_members(wanted.path, wishes)):  # A successor would lack the data.
            expansion, outcome = wider, scope.open_group(name, kept, situation, wider)
            members = [member.name for member in expansion.members]
    spares = [member.name for member in expansion.spares]
    batches = rolling.batches(members, spares, sound, situation.failed, outdated)
    leaving = sorted({*situation.existing, *spares} - set(members))
    roll = Roll(wanted.path, tuple(map(tuple, batches)), rolling.pause, floor, tuple(spares), tuple(leaving))
    return Course(outcome, roll if batches else None, floor)


def _count_ahead(scope: Scope, wanted: Wanted) -> None:
    """Count a group at all depths, so that one that cannot fit is refused before any member is worked on."""
    stack, tally = cast(Stack, scope.definition), scope.observer.tally
    inner = replace(scope.identity, name=Unknown(wanted.path, "stack name"), id=Unknown(wanted.path))
    group = stack.resources[wanted.definition.name]
    count = Counter(stack.scope.library, tally, inner).expanded(stack, group, wanted.marked)
    with placed(group):
        tally.expect(wanted.path, count)


def _restored_members(group: str, wishes: Wishes) -> set[str]:
    inside = (path for path in wishes.restored if path.startswith(f"{group}/"))
    return {path.removeprefix(f"{group}/").partition("/")[0] for path in inside}


def overlong(roll: Roll, wishes: Wishes) -> str | None:
    pauses = roll.pause * (len(roll.batches) - 1)
    if pauses < wishes.timeout_minutes * 60:
        return None
    return (
        f"The pauses between its batches come to {pauses:g} seconds, and the operation times out after "
        f"{wishes.timeout_minutes:g} minutes. Shorten them, or give a longer timeout."
    )
