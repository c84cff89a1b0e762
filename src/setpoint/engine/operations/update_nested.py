"""Update a nested stack by itself, under its root's claim. The root keeps its template and its status."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import cast

from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.own_templates import reach_own_template
from setpoint.engine.apply.run import Run
from setpoint.engine.operations.admission import queued, require_standing
from setpoint.engine.plan.edited import require_current
from setpoint.engine.plan.scope import root_scope, stored_scopes
from setpoint.engine.preflight.own_templates import propose_own_template
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import paths_above
from setpoint.engine.state.own_templates import nested_stack
from setpoint.model.bundle import Bundle
from setpoint.model.history import HistoryEntry
from setpoint.model.operations import (
    DEFAULT_TIMEOUT_MINUTES,
    Cancel,
    InProgress,
    NotNow,
    Operation,
    Scale,
    StackOptions,
    UpdateNested,
    new_operation,
)
from setpoint.model.plans import Approval
from setpoint.model.records import ResourceInstance, Status, Verb
from setpoint.model.values import Json
from setpoint.template.stack import Stack
from setpoint.template.standalone import inherited


async def check_updatable(engine: EngineContext, holder: ResourceInstance) -> None:
    """Refuse unless all above this nested stack is at rest, so that it is clear what the stack has now."""
    tree, root = engine.tree, engine.tree.root
    path, instead = tree.path_of(holder), f"Update its root, {root.name} ({root.id})."
    require_standing(root)
    require_current(root, root.revision_id)
    line = [each for at in (*paths_above(path), path) for each in tree.at(at)[:1]]
    if line[-1:] != [holder]:
        raise NotNow(f"Stack {holder.physical_name} is being replaced. {instead}")
    scaled = {each.action.adjustment.group for each in queued(engine) if isinstance(each.action, Scale)}
    for each in line:
        if each.is_suspended or each.verb is Verb.DELETE:
            doing = "is suspended" if each.is_suspended else "is being deleted"
            raise NotNow(f"Stack {each.physical_name} cannot be updated while it {doing}.")
        if each.physical_id in scaled or (each is not holder and each.status is Status.IN_PROGRESS):
            raise InProgress(f"Stack {each.physical_name} already has an action (UPDATE) in progress.")
        if not each.made:
            raise NotNow(f"The creation of stack {each.physical_name} did not finish. {instead}")
        if each is not holder and tree.nested[each.physical_id or ""].good_own:
            raise NotNow(f"An update of stack {each.physical_name} did not finish. Update that stack.")
    if not await _has_its_templates(engine, line):
        raise NotNow(f"An update of its root did not finish, and may not have reached it. {instead}")


async def _has_its_templates(engine: EngineContext, line: list[ResourceInstance]) -> bool:
    """Whether the root's latest revision gives these nested stacks what its last good one did."""
    root, observer = engine.tree.root, Observer(engine)
    if root.revision_id is None or root.good_revision_id in (None, root.revision_id):
        return root.revision_id is not None
    latest, good = (engine.store.revision(each or "") for each in (root.revision_id, root.good_revision_id))

    def passed_down(bundle: Bundle) -> tuple[Json, dict[str, str]]:
        own = (bundle.template, *bundle.environments)
        files = {url: text for url, text in bundle.files.items() if url not in own}
        return inherited(cast(Stack, root_scope(observer, bundle).definition)), files

    scopes = await observer.resolve(lambda: stored_scopes(observer, latest, engine.tree.path_of(line[-1])))
    declared = (scope.definition.resources.get(each.name) for scope, each in zip(scopes, line, strict=True))
    is_retyped = any(
        not now or now.type_name != each.type_name for now, each in zip(declared, line, strict=True)
    )
    return not is_retyped and passed_down(latest) == passed_down(good)


async def admit(engine: EngineContext, path: str, bundle: Bundle, options: StackOptions) -> Operation:
    """Admit the update of a nested stack that has passed `check_updatable`."""
    root, holder = engine.tree.root, engine.tree.at(path)[0]
    proposal = await propose_own_template(engine, path, bundle, options)
    if proposal.plan.blockers:
        raise NotNow(engine.redactor.scrub(" ".join(proposal.plan.blockers)))
    action = UpdateNested(holder.physical_id or "", proposal.own)
    queue = queued(engine)
    return replace(
        new_operation(root, action, Verb.UPDATE, path),
        revision_id=root.revision_of(holder),
        approval=Approval.of_everything(path),
        entry=HistoryEntry.of(proposal.plan),
        converge=options.converge,
        rollback=options.rollback,
        timeout_minutes=options.timeout_minutes or DEFAULT_TIMEOUT_MINUTES,
        overtakes=bool(queue) and queue == changes_of(queue, path),
    )


def changes_of(queue: Sequence[Operation], path: str) -> list[Operation]:
    """The updates and cancels of the nested stack at this path."""
    return [each for each in queue if each.target == path and isinstance(each.action, UpdateNested | Cancel)]


async def run(execution: Execution, operation: Operation, action: UpdateNested) -> bool:
    holder = execution.engine.tree.at(operation.target)[0]
    if holder.physical_id != action.stack_id:
        return True  # An earlier operation has replaced it.
    if operation.verb is Verb.UPDATE:
        failure = await execution.attempt(operation, partial(reach_own_template, own=action.template))
        if not (failure and operation.rollback and execution.has_way_back(operation)):
            return failure is None
        operation.verb, operation.converge, operation.failure = Verb.ROLLBACK, False, failure.message
        operation.pending_status = f"{Verb.ROLLBACK}_{Status.IN_PROGRESS}"
        execution.journal.put(operation)
    await execution.attempt(operation, reach_own_template)
    return False


async def undo(execution: Execution, operation: Operation, action: Cancel) -> bool:
    """Carry out a cancel. The update has stopped by now, or has got too far to be rolled back."""
    tree = execution.engine.tree
    stack = nested_stack(tree, tree.at(operation.target)[0])
    if not (action.rollback and stack and (stack.good_own or operation.is_deleting)):
        return True

    async def roll_back(run: Run) -> bool:
        run.options = replace(run.options, operation_id=action.cancelled_id)
        return await reach_own_template(run)

    return not await execution.attempt(operation, roll_back)
