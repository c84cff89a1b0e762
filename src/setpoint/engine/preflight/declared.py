"""Checks of what a stacks file declares against a stack and its plan."""

from collections.abc import Collection, Iterator
from itertools import groupby

from setpoint.engine.plan.planner import Draft
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.containers import is_container
from setpoint.engine.state.names import is_within, join
from setpoint.model.declarations import Declarations
from setpoint.model.drift import matches
from setpoint.model.operations import Operation
from setpoint.model.problems import InvalidInput, Problem, did_you_mean


def check_paths(engine: EngineContext, declared: Declarations, draft: Draft) -> Iterator[str]:
    """Refuse a misspelt `protect`, which would protect nothing. Yields warnings about `ignore_drift`."""
    if not (declared.protects or declared.ignored_drift):
        return
    kinds = {path: engine.type_of(each) for path, each in engine.tree.paths().values()}
    kinds |= {each.desired.path: each.desired.type for each in draft.decisions}
    known = {"", *kinds, *(join(stack, name) for stack, names in draft.edges.items() for name in names)}
    for path in declared.protects:
        # The members of a stack that was left out, or that are known only after apply, cannot be told.
        above = path
        while above not in known:
            above = above.rpartition("/")[0]
        is_opaque = above not in draft.edges and (above not in kinds or is_container(kinds[above]))
        is_opaque = is_opaque and not any(is_within(above, each) for each in draft.skipped)
        if above != path and not is_opaque:
            message = f"The stacks file protects {path!r}, which stack {engine.tree.root.name} does not have."
            raise InvalidInput(Problem(message, suggestion=did_you_mean(path, known)))
    for pattern, keys in declared.ignored_drift.items():
        found = {kind for path, kind in kinds.items() if matches(pattern, path)}
        if not found:
            yield f"ignore_drift has no effect for {pattern}, which matches no resource."
        elif unknown := [key for key in keys if not any(key in kind.properties for kind in found)]:
            yield f"ignore_drift has no effect for {', '.join(unknown)}, which {pattern} does not have."


def has_new_declarations(engine: EngineContext, operation: Operation, protected: Collection[str]) -> bool:
    """Whether the operation has a protection or an input to record. `protected` are the stored paths."""
    if not set(operation.protects) <= set(protected):
        return True
    if operation.inputs is None:
        return False
    return set(operation.inputs) != {
        (each.source_key, each.output) for each in engine.store.inputs(engine.tree.root)
    }


def consumer_blockers(
    engine: EngineContext, planned_too: Collection[str] = (), kept: Collection[str] = ()
) -> Iterator[str]:
    """A blocker for each other stack that uses an output of this one, unless the output is `kept`."""
    root = engine.tree.root
    ending = (each for each in engine.store.consumers(root) if each[2] not in kept)
    for (key, name), uses in groupby(ending, lambda each: each[:2]):
        if key not in planned_too:
            yield (
                f"Stack {name} uses the output {', '.join(each[2] for each in uses)} of stack {root.name}. "
                "Destroy that stack first, or update it without those inputs."
            )
