"""Delete a snapshot of a stack."""

from functools import partial

from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.snapshots import discard
from setpoint.engine.runtime.context import Setting
from setpoint.model.operations import Checkpoint, DeleteSnapshot, NotNow, Operation, new_operation
from setpoint.model.records import Status, Verb


def admit(setting: Setting, checkpoint: Checkpoint) -> Operation:
    if checkpoint.status == Status.IN_PROGRESS:
        raise NotNow("A snapshot cannot be deleted while it is being taken.")
    operation = new_operation(setting.tree.root, DeleteSnapshot(checkpoint.id), Verb.DELETE)
    operation.pending_status = None
    return operation


async def run(execution: Execution, operation: Operation, action: DeleteSnapshot) -> bool:
    stored = execution.setting.store.listings.checkpoints(operation.root_id)
    if (checkpoint := next((each for each in stored if each.id == action.id), None)) is None:
        return True
    if failure := await execution.perform(operation, partial(discard, checkpoint=checkpoint)):
        checkpoint.status, checkpoint.reason = Status.FAILED, failure.message
        execution.journal.put(checkpoint)
    return failure is None
