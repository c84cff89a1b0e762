"""Blocks a plan that would create a resource of a retired type, which would pass for a working one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from setpoint.engine.plan.planner import Draft
from setpoint.engine.preflight.requests import Proposal
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.containers import is_container
from setpoint.engine.state.names import is_within, join
from setpoint.model.plans import Action, Plan
from setpoint.model.problems import first_few
from setpoint.model.resource_type import ResourceType
from setpoint.model.retirement import RETIRED
from setpoint.template.retired import retired_code, way_out

_MOST_NAMED = 3


def block_retired(engine: EngineContext, proposal: Proposal) -> Plan:
    plan, used = proposal.plan, [each.code for each in proposal.problems if each.code[:1] == (RETIRED,)]
    made = list(_to_be_made(engine, proposal.draft, used))
    if not made:
        return plan
    paths = defaultdict[str, list[str]](list)
    for path, (_, name, *_) in made:
        paths[name].append(path)
    kinds = _types(engine, sorted(paths))
    blockers = [
        f"{first_few(sorted(set(paths[kind.name])), _MOST_NAMED)}: "
        f"{kind.name} is retired, and would make nothing. {way_out(kind)}"
        for kind in kinds
    ]
    others = _types(engine, {name for kind in kinds if kind.successor for name in kind.successor.mapped_with})
    codes = {code for _, code in made} | {retired_code(kind.name, kind) for kind in others}
    return replace(
        plan,
        blockers=(*plan.blockers, *map(engine.redactor.scrub, blockers)),
        blocker_codes=(*plan.blocker_codes, *sorted(codes)),
    )


def _to_be_made(
    engine: EngineContext, draft: Draft, used: list[tuple[str, ...]]
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The path and code of each. One that only takes the place of its like does not count."""
    tree = engine.tree
    surge_members = [join(roll.group, name) for roll in draft.rolls for name in roll.surge_members]
    for decision in draft.decisions:
        path, kind = decision.desired.path, decision.desired.type
        if kind.status == "retired" and decision.action in (Action.CREATE, Action.REPLACE):
            stands_in = any(is_within(path, member) for member in surge_members)
            if not (stands_in or any(each.kind == kind.name for each in tree.at(path))):
                yield path, retired_code(decision.desired.definition.type_name, kind)
        elif used and is_container(kind) and path not in draft.edges:
            # Its members are known only after apply, so any retired type of the template may be theirs.
            held = {each.kind for _, each in tree.walk(tree.root.id)}
            yield from ((path, code) for code in used if code[1] not in held)


def _types(engine: EngineContext, names: Iterable[str]) -> list[ResourceType]:
    return [kind for name in names if (kind := engine.catalog.get(name))]
