"""Blocks a plan in which a resource needs what another resource of the stack would not give up in time.

That is an address, a volume or a unique name. The holder gives it up when it is updated or deleted, so the
two wait for each other if they swap, or if the holder depends on the resource that needs it.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from setpoint.engine.plan.clashes import clashes
from setpoint.engine.plan.decision import Decision, stand_in
from setpoint.engine.plan.graph import Edges, find_cycle
from setpoint.engine.plan.planner import Draft
from setpoint.engine.preflight.dependants import Leaving, bare_links
from setpoint.engine.preflight.losses import data_held
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import join
from setpoint.model.capabilities import Handover
from setpoint.model.plans import Action, Change
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.values import is_known


@dataclass(frozen=True)
class _Conflict:
    needer: Decision
    what: str
    holder: ResourceInstance
    holder_path: str
    releasable: bool = False

    def blocker(self, why: str) -> str:
        return (
            f"{self.needer.desired.path}: It needs {self.what}, which {self.holder_path} has {why}. "
            "Free that in one update, and take it in the next."
        )


async def find_conflicts(engine: EngineContext, draft: Draft) -> list[str]:
    if not engine.tree.members(engine.tree.root.id):
        return []
    decisions = [each for each in draft.decisions if each.action is not Action.IMPORT]
    asked = await asyncio.gather(*(_allocated(engine, each) for each in decisions))
    conflicts = [*(each for found in asked for each in found), *_clashing(engine, decisions)]
    conflicts = [each for each in conflicts if each.holder_path != each.needer.desired.path]
    if not conflicts:
        return []

    removals: dict[str, list[Change]] = defaultdict(list)
    for change in draft.changes:
        removals[change.instance_id].append(change)
    updated = {each.subject.instance.id for each in decisions if each.subject and each.keeps}
    unknown = tuple(f"{change.resource}/" for change in draft.changes if change.subtree)
    blockers, waits = [], {}
    for conflict in conflicts:
        holder, path, done = conflict.holder, conflict.holder_path, f"end {conflict.needer.desired.path}"
        actions = {change.action for change in removals[holder.id]}
        if path.startswith(unknown):
            continue
        if holder.id in updated:
            waits[f"end {path}", done] = conflict
        elif not actions or Action.RETAIN in actions:
            blockers.append(conflict.blocker("and keeps"))
        elif any(change.delete_first for change in removals[holder.id]) and Action.REPLACE in actions:
            waits[f"start {path}", done] = conflict
        elif not await _gives_way(engine, conflict, removals[holder.id]):
            blockers.append(conflict.blocker("until it is deleted, and that comes last since it holds data"))
        elif Action.REPLACE in actions:
            waits[f"end {path}", done] = conflict
        else:
            waits[f"start {path.rpartition('/')[0]}", done] = conflict
    return sorted({*blockers, *_deadlocks(draft.edges, waits)})


async def _allocated(engine: EngineContext, decision: Decision) -> list[_Conflict]:
    """The conflicts over what the resource needs. Holders outside the stack are ignored: they may go."""
    kind, subject, tree = decision.desired.type, decision.subject, engine.tree
    own = subject.instance if subject and subject.instance.kind == kind.name else None
    state = own or replace(stand_in(decision.desired, ""), physical_id=None, made=False)
    conflicts = []
    with suppress(SetpointError):  # The step reports a cloud that cannot be read.
        for each in await Handover.of(kind).allocations(ReadingContext(engine, state, decision.properties)):
            holders = (one for id_ in each.ids for one in tree.holders(id_) if not one.external)
            if holder := next(holders, None):
                releasable = each.releasable and holder.kind == kind.name
                conflicts.append(
                    _Conflict(decision, each.description, holder, tree.path_of(holder), releasable)
                )
    return conflicts


def _clashing(engine: EngineContext, decisions: Sequence[Decision]) -> Iterator[_Conflict]:
    """The clashes with instances that are updated or replaced. Removed ones that clash are deleted first."""
    changing = (each.subject.instance for each in decisions if each.subject)
    holders = Leaving(
        each for each in changing if not engine.type_of(each).local and not bare_links(engine, each)
    )
    for decision in decisions:
        kind, own = decision.desired.type, decision.subject and decision.subject.instance
        if not is_known(decision.properties):
            continue
        for holder in holders.clashing(kind, decision.properties):
            # The type assumes the worst. If the two already exist side by side, they do not clash.
            if not (own and own.kind == kind.name and own.made and clashes(kind, holder, own.properties)):
                what = "a name, an address or another value that must be unique"
                yield _Conflict(decision, what, holder, engine.tree.path_of(holder))


async def _gives_way(engine: EngineContext, conflict: _Conflict, removals: Sequence[Change]) -> bool:
    """Whether a holder that is to be deleted may give up what is needed before the cleanup."""
    if conflict.releasable or any(change.delete_first for change in removals):
        return True
    with suppress(SetpointError):
        return not await data_held(engine, conflict.holder)
    return True


def _deadlocks(stacks: Mapping[str, Edges], waits: Mapping[tuple[str, str], _Conflict]) -> Iterator[str]:
    """A blocker for each wait that closes a cycle. A key of `waits` is two starts or ends, in their order."""
    edges: Edges = defaultdict(set)
    for stack, dependencies in stacks.items() if waits else ():
        for name, needed in dependencies.items():
            path = join(stack, name)
            edges[f"start {path}"] |= {f"start {stack}", *(f"end {join(stack, each)}" for each in needed)}
            edges[f"end {path}"].add(f"start {path}")
            edges[f"end {stack}"].add(f"end {path}")
    for before, after in waits:
        edges[after].add(before)
    while cycle := find_cycle(edges):
        for before, after in pairwise(cycle):
            if conflict := waits.get((before, after)):
                edges[after].remove(before)
                yield conflict.blocker("and can only give up after this has changed")
