"""Keeps an output from showing a newly generated secret in place of the one that a captured object has."""

from collections.abc import Iterator

from setpoint.engine.plan.decision import Decision, stand_in
from setpoint.engine.plan.graph import reached
from setpoint.engine.plan.planner import Draft
from setpoint.engine.preflight.requests import Proposal
from setpoint.engine.state.names import join
from setpoint.model.plans import Action
from setpoint.model.values import Unknown, Value, leaves


def lost_value_blockers(proposal: Proposal) -> Iterator[str]:
    """What is filled in after a capture is only recorded, so a value made now never reaches the object."""
    draft = proposal.draft
    if not (
        recording := [
            each for each in draft.decisions if each.keeps and each.subject and each.subject.filled_in
        ]
    ):
        return
    new = {
        each.desired.path: each
        for each in draft.decisions
        if each.action is Action.CREATE and each.desired.type.local
    }
    edges = {path: _inputs(draft, each) & new.keys() for path, each in new.items()}
    generated = {
        path for path, each in new.items() if each.desired.type.loses_data(stand_in(each.desired, ""))
    }
    for output, value in (proposal.outputs or {}).items():
        shown = _sources(value) & new.keys()
        if not (shown := (shown | reached(shown, edges)) & generated):
            continue
        for decision in recording:
            used, path = _inputs(draft, decision) & new.keys(), decision.desired.path
            for source in sorted(shown & (used | reached(used, edges))):
                yield (
                    f"{source}: It would be generated anew and shown in the output {output}, but {path} "
                    f"would keep the value that it was made with. Give it the new one with --replace {path}, "
                    "or take that output out. If you know the old value, make it a hidden parameter."
                )


def _sources(value: Value) -> set[str]:
    return {each.path for each in leaves(value) if isinstance(each, Unknown)}


def _inputs(draft: Draft, decision: Decision) -> set[str]:
    """The paths of what it depends on. A function of several unknown values tells only of the first."""
    stack, _, name = decision.desired.path.rpartition("/")
    return _sources(decision.properties) | {join(stack, each) for each in draft.edges[stack][name]}
