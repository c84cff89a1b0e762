"""Cancel a stack's operation, and perhaps roll it back. That operation stops as soon as this is queued."""

import msgspec

from setpoint.engine.apply.execution import Execution
from setpoint.engine.operations import update_nested
from setpoint.engine.operations.admission import queued
from setpoint.engine.operations.queue import lets_pass
from setpoint.engine.plan.edited import require_way_back
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.operations import (
    Cancel,
    InProgress,
    NotNow,
    Operation,
    new_operation,
)
from setpoint.model.problems import InvalidInput
from setpoint.model.reasons import CANCELLED
from setpoint.model.records import RootStack, Status, Verb

_TOO_LATE = "It cannot be rolled back, since its final deletions have begun."


def admit(current: Operation | None, root: RootStack, action: Cancel, *, as_in_heat: bool) -> Operation:
    """Admit a cancel. With `as_in_heat`, only of a running create or update; a rollback only of an update."""
    undoable = (Verb.UPDATE,) if as_in_heat and action.rollback else (Verb.CREATE, Verb.UPDATE)
    if as_in_heat and (root.status is not Status.IN_PROGRESS or root.verb not in undoable):
        raise NotNow(f"Stack {root.name} is {root.state}, so there is no update to cancel.")
    if action.rollback:
        if root.verb not in undoable:
            raise InvalidInput(f"A {root.verb.lower()} cannot be rolled back.")
        if current and current.is_deleting and not current.succeeded:
            raise InvalidInput(_TOO_LATE)
        require_way_back(root)
    operation = new_operation(root, action, Verb.ROLLBACK)
    if not action.rollback:
        operation.pending_status = f"{root.verb}_{Status.FAILED}"
    return operation


def admit_nested(engine: EngineContext, path: str, action: Cancel) -> Operation:
    """Admit a cancel of the update that a nested stack was given by itself."""
    root, holder = engine.tree.root, engine.tree.at(path)[0]
    name, queue = holder.physical_name, queued(engine)
    own = update_nested.changes_of(queue, path)
    if root.status is Status.IN_PROGRESS:
        raise NotNow(f"Stack {name} is changing with its root. Cancel that, {root.name} ({root.id}).")
    if not own or (cancelled := own[-1]).verb is not Verb.UPDATE:
        raise NotNow(f"Stack {name} is {holder.state}, so there is no update of its own to cancel.")
    if queue[: len(own)] != own or not all(lets_pass(each, path) for each in queue[len(own) :]):
        raise InProgress(f"Stack {root.name} has another operation to run first. Try again.")
    if action.rollback and cancelled.is_deleting:
        raise InvalidInput(_TOO_LATE)
    action = msgspec.structs.replace(action, cancelled_id=cancelled.id)
    operation = new_operation(root, action, Verb.ROLLBACK, path)
    operation.revision_id, operation.approval = cancelled.revision_id, cancelled.approval
    operation.timeout_minutes, operation.overtakes = cancelled.timeout_minutes, True
    operation.failure = CANCELLED.message
    if not action.rollback:
        operation.pending_status = f"{Verb.UPDATE}_{Status.FAILED}"
    return operation


async def run(execution: Execution, operation: Operation, action: Cancel) -> bool:
    if operation.target:
        return await update_nested.undo(execution, operation, action)
    root, cancelled = execution.engine.tree.root, execution.engine.tree.operation
    if root.status is Status.COMPLETE:
        return True  # It ended first.
    if cancelled and cancelled.verb is Verb.ROLLBACK and action.rollback is not None:
        return await execution.reach(cancelled)
    too_late = cancelled and cancelled.is_deleting and action.rollback
    execution.recorder.mark_root(
        root.verb, Status.FAILED, f"Cancelled. {_TOO_LATE}" if too_late else CANCELLED
    )
    if cancelled and cancelled.verb is root.verb:
        cancelled.rollback = cancelled.rollback if action.rollback is None else action.rollback
        if cancelled.rollback:
            await execution.roll_back(cancelled)
    return False
