"""Delete a snapshot of a stack."""

from functools import partial

from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.snapshots import discard
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.operations import DeleteSnapshot, NotNow, Operation, StackSnapshot, new_operation
from setpoint.model.records import Status, Verb


def admit(engine: EngineContext, snapshot: StackSnapshot) -> Operation:
    if snapshot.status == Status.IN_PROGRESS:
        raise NotNow("A snapshot cannot be deleted while it is being taken.")
    operation = new_operation(engine.tree.root, DeleteSnapshot(snapshot.id), Verb.DELETE)
    operation.pending_status = None
    return operation


async def run(execution: Execution, operation: Operation, action: DeleteSnapshot) -> bool:
    stored = execution.engine.store.listings.snapshots(operation.root_id)
    if (snapshot := next((each for each in stored if each.id == action.id), None)) is None:
        return True
    if failure := await execution.perform(operation, partial(discard, snapshot=snapshot)):
        snapshot.status, snapshot.reason = Status.FAILED, failure.message
        execution.journal.put(snapshot)
    return failure is None
