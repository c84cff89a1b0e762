"""Cancel a stack's operation, and perhaps roll it back. That operation stops as soon as this is queued."""

from setpoint.engine.apply.execution import Execution
from setpoint.engine.plan.edited import require_way_back
from setpoint.model.operations import (
    Cancel,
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


async def run(execution: Execution, operation: Operation, action: Cancel) -> bool:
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
