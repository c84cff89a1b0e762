"""Blocks a plan in which a resource needs what another resource of the stack would not give up in time.

That is an address, a volume or a unique name. The holder gives it up when it is updated or deleted, so the
two wait for each other if they swap, or if the holder depends on the resource that needs it. A holder
that a partial update leaves out gives up nothing.
"""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

from setpoint.engine.plan.clashes import can_tell_clashes, clashes
from setpoint.engine.plan.decision import Decision, stand_in
from setpoint.engine.plan.graph import Edges, find_cycle
from setpoint.engine.plan.planner import Draft
from setpoint.engine.plan.selection import left_out_instances
from setpoint.engine.preflight.dependants import Leaving, bare_links
from setpoint.engine.preflight.losses import data_held
from setpoint.engine.refresh.links import StoredLinks
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import join
from setpoint.model.capabilities import Handover, HealthChecks
from setpoint.model.links import Holder, Links
from setpoint.model.plans import Action, Change, unknown_subtrees
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.removals import Allocation, Link
from setpoint.model.values import is_known, leaves

_UNIQUE = "a name, an address or another value that must be unique"


@dataclass(frozen=True)
class _Conflict:
    needer: Decision
    what: str
    holder: ResourceInstance
    holder_path: str
    releasable: bool = False
    given_up_first: bool = False

    def blocker(self, why: str) -> str:
        return (
            f"{self.needer.desired.path}: It needs {self.what}, which {self.holder_path} has {why}. "
            "Free that in one update, and take it in the next."
        )


class _LinksWithout(StoredLinks):
    """The stack's links, as if some of its instances did not hold theirs."""

    ignored: Container[ResourceInstance] = ()

    def others(self, link: Link) -> Iterator[tuple[ResourceInstance, Holder]]:
        return (each for each in super().others(link) if each[0] not in self.ignored)


class _ContextWithout(ReadingContext):
    ignored: Container[ResourceInstance] = ()

    @property
    def links(self) -> Links:
        links = _LinksWithout(self._engine, self._instance)
        links.ignored = self.ignored
        return links


async def find_conflicts(engine: EngineContext, draft: Draft) -> list[str]:
    if not engine.tree.members(engine.tree.root.id):
        return []
    decisions = [each for each in draft.decisions if each.action is not Action.IMPORT]
    blockers, conflicts = await _allocated(engine, draft, decisions)
    conflicts += _clashing(engine, decisions)
    left_out = left_out_instances(engine.tree, draft.held)
    conflicts += _clashing_with_left_out(engine, decisions, left_out)
    conflicts += await _over_left_out_links(engine, draft, decisions, left_out)
    conflicts = [each for each in conflicts if each.holder_path != each.needer.desired.path]
    if not conflicts:
        return sorted(blockers)

    removals: dict[str, list[Change]] = defaultdict(list)
    for change in draft.changes:
        removals[change.instance_id].append(change)
    updated = {each.subject.instance.id for each in decisions if each.subject and each.keeps}
    unknown = unknown_subtrees(draft.changes)
    waits = {}
    for conflict in conflicts:
        holder, path, done = conflict.holder, conflict.holder_path, f"end {conflict.needer.desired.path}"
        actions = {change.action for change in removals[holder.id]}
        if path.startswith(unknown):
            continue
        if holder.id in updated:
            waits[f"{'start' if conflict.given_up_first else 'end'} {path}", done] = conflict
        elif not actions and holder in left_out:
            blockers.append(
                f"{conflict.needer.desired.path}: It needs {conflict.what}, which {path} has, and "
                f"{left_out[holder]} is left out. Include that too."
            )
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


async def _allocations(
    engine: EngineContext, decision: Decision, ignored: Container[ResourceInstance] = ()
) -> Sequence[Allocation]:
    """What the resource needs that another object has. The links of the `ignored` count as nobody's."""
    kind, subject = decision.desired.type, decision.subject
    own = subject.seen if subject and subject.instance.kind == kind.name else None
    state = own or replace(stand_in(decision.desired, ""), physical_id=None, made=False)
    context = _ContextWithout(engine, state, decision.properties)
    context.ignored = ignored
    with suppress(SetpointError):  # The step reports a cloud that cannot be read.
        found = await Handover.of(kind).allocations(context)
        if subject and decision.keeps and subject.instance.made:
            return [each for each in found if not each.key or each.key in subject.effects]
        return [each for each in found if not each.in_place_only]
    return ()


async def _allocated(
    engine: EngineContext, draft: Draft, decisions: Sequence[Decision]
) -> tuple[list[str], list[_Conflict]]:
    """The blockers for what was taken by hand, and the conflicts over what the stack's resources have."""
    asked = await asyncio.gather(*(_allocations(engine, each) for each in decisions))
    deleted = {each.instance_id for each in draft.changes if each.action in (Action.DELETE, Action.REPLACE)}
    blockers, conflicts = [], []
    for decision, allocations in zip(decisions, asked, strict=True):
        for each in allocations:
            holder = _holder(engine, each)
            if each.taken_by and not (holder and holder.id in deleted):
                blockers.append(
                    f"{decision.desired.path}: It needs {each.description}, which was given to "
                    f"{each.taken_by} by hand. Take it from there first."
                )
            elif holder:  # One outside the stack may go in time.
                releasable = each.releasable and holder.kind == decision.desired.type.name
                path = engine.tree.path_of(holder)
                conflicts.append(
                    _Conflict(decision, each.description, holder, path, releasable, each.given_up_first)
                )
    return blockers, conflicts


def _holder(engine: EngineContext, allocation: Allocation) -> ResourceInstance | None:
    holders = (each for id_ in allocation.ids for each in engine.tree.holders(id_) if not each.external)
    return next(holders, None)


def _clashing(engine: EngineContext, decisions: Sequence[Decision]) -> Iterator[_Conflict]:
    """The clashes with instances that are updated or replaced. Removed ones that clash are deleted first."""
    changing = (each.subject.instance for each in decisions if each.subject)
    holders = Leaving(each for each in changing if _has_object(engine, each))
    for decision in (each for each in decisions if is_known(each.properties)):
        yield from _clashes_of(engine, decision, holders)


def _clashing_with_left_out(
    engine: EngineContext, decisions: Sequence[Decision], left_out: Collection[ResourceInstance]
) -> Iterator[_Conflict]:
    # A broken object may clash with any successor, which says nothing of other resources.
    holders = Leaving(
        each
        for each in left_out
        if each.made and not each.external and _has_object(engine, each)
        if not HealthChecks.of(engine.type_of(each)).broken(each)
    )
    for decision in (each for each in decisions if left_out and can_tell_clashes(each.properties)):
        yield from _clashes_of(engine, decision, holders)


def _has_object(engine: EngineContext, instance: ResourceInstance) -> bool:
    return not engine.type_of(instance).local and not bare_links(engine, instance)


def _clashes_of(engine: EngineContext, decision: Decision, holders: Leaving) -> Iterator[_Conflict]:
    kind, own = decision.desired.type, decision.subject and decision.subject.instance
    for holder in holders.clashing(kind, decision.properties):
        # The type assumes the worst. If the two already exist side by side, they do not clash.
        if not (own and own.kind == kind.name and own.made and clashes(kind, holder, own.properties)):
            yield _Conflict(decision, _UNIQUE, holder, engine.tree.path_of(holder))


async def _over_left_out_links(
    engine: EngineContext,
    draft: Draft,
    decisions: Sequence[Decision],
    left_out: Mapping[ResourceInstance, str],
) -> list[_Conflict]:
    """The conflicts with links, such as attachments. A type counts on the stack to move its own links."""
    by_end: dict[str, list[tuple[ResourceInstance, set[str]]]] = defaultdict(list)
    for instance in (each for each in left_out if each.made):
        for link in bare_links(engine, instance):
            for end in link[1:]:
                by_end[end].append((instance, set(link[1:])))

    async def conflicts_of(decision: Decision) -> list[_Conflict]:
        texts = {each for each in leaves(dict(decision.properties)) if isinstance(each, str)}
        # The very same link is shared.
        rivals = [(each, ends) for text in texts for each, ends in by_end.get(text, ()) if ends - texts]
        needed = await _allocations(engine, decision, left_out) if rivals else ()
        found = [(one.description, each) for one in needed for each, ends in rivals if ends & set(one.ids)]
        for each, ends in rivals:
            stack, _, name = left_out[each].rpartition("/")
            if name not in draft.edges[stack] and _clashes_at_an_end(decision, each, ends):
                found.append((_UNIQUE, each))
        return [_Conflict(decision, what, each, engine.tree.path_of(each)) for what, each in found]

    asked = await asyncio.gather(*map(conflicts_of, decisions)) if by_end else []
    return [each for found in asked for each in found]


def _clashes_at_an_end(decision: Decision, link: ResourceInstance, ends: Container[str]) -> bool:
    """Some types say that any two of their links clash, so it counts only if other ends would not."""
    kind, properties = decision.desired.type, decision.properties
    elsewhere = {
        key: f"not {each}" if isinstance(each, str) and each in ends else each
        for key, each in properties.items()
    }
    return (
        can_tell_clashes(properties)
        and clashes(kind, link, properties)
        and not clashes(kind, link, elsewhere)
    )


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
