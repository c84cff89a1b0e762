"""Works out which deletions in a plan must come first, and the dependants that go with them."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.planner import Draft
from setpoint.engine.preflight.dependants import Dependants, Leaving, bare_links
from setpoint.engine.preflight.unconfirmed import identify_unconfirmed
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.plans import Action
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.values import is_known


async def plan_in_order(
    observer: Observer, plan: Callable[[OperationOptions], Draft], options: OperationOptions
) -> Draft:
    """Make the plan. Dependants that must go first are replaced, so it is repeated until no more appear."""
    engine = observer.engine
    while True:
        draft = await observer.resolve(lambda: plan(options))  # noqa: B023
        if not any(change.instance_id for change in draft.changes):
            return draft
        await identify_unconfirmed(engine)
        stored = engine.tree.paths()
        first = {
            each.subject.instance.id: each.desired.path
            for each in draft.decisions
            if each.subject and each.delete_first and each.subject.instance.id not in options.displaced
        }
        in_the_way = dict(_in_the_way(engine, draft, stored))
        deleted = {change.instance_id for change in draft.changes if change.action is not Action.RETAIN}
        dependants, displaced = Dependants(engine, deleted), dict[str, str]()
        for path, instance in (stored[id_] for id_ in {**first, **in_the_way}):
            try:
                displacement = await dependants.of(instance)
            except SetpointError as error:
                why = engine.redactor.scrub(str(error))
                draft.blockers.append(f"{path}: What uses it cannot be read: {why}")
                continue
            displaced |= {each.id: path for each in displacement.dependants}
            if displacement.objection:
                draft.blockers.append(f"{path}: {displacement.objection}")
        if displaced.keys() <= options.displaced.keys():
            break
        options = replace(options, displaced={**displaced, **options.displaced})

    notes = {id_: f"it depends on {path}, which is deleted first" for id_, path in displaced.items()}
    notes |= {id_: f"{path} cannot be made beside it" for id_, path in in_the_way.items()}
    for index, change in enumerate(draft.changes):
        if change.action is Action.DELETE and (note := notes.get(change.instance_id)):
            draft.changes[index] = replace(change, delete_first=True, reason=f"{change.reason}; {note}")
    return draft


def _in_the_way(
    engine: EngineContext, draft: Draft, stored: dict[str, tuple[str, ResourceInstance]]
) -> Iterator[tuple[str, str]]:
    """The id of each instance that leaves and has what a new resource needs, with that resource's path."""
    actions = {c.instance_id: c.action for c in draft.changes if c.action in (Action.DELETE, Action.RETAIN)}
    instances = (stored[id_][1] for id_ in actions if id_ in stored)
    # A link is handed over, and what is local has no place in the cloud to give up.
    leaving = Leaving(
        each for each in instances if not engine.type_of(each).local and not bare_links(engine, each)
    )
    for decision in draft.decisions if actions else ():
        if decision.action not in (Action.CREATE, Action.REPLACE):
            continue
        for old in leaving.clashing(decision.desired.type, decision.properties):
            if actions[old.id] is Action.DELETE:
                yield old.id, decision.desired.path
            elif is_known(decision.properties) and stored[old.id][0] != decision.desired.path:
                draft.blockers.append(
                    f"{decision.desired.path}: It cannot exist beside {stored[old.id][0]}, which is "
                    "retained. If it is the same object under a new name, the state must record the move."
                )
