"""Mark a resource as unhealthy, so that the next update replaces it, or take that mark away."""

from setpoint.engine.apply.execution import Execution
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state import transitions
from setpoint.model.operations import (
    MarkUnhealthy,
    Operation,
    new_operation,
)
from setpoint.model.records import Status, Verb


def admit(engine: EngineContext, path: str, *, unhealthy: bool, reason: str) -> Operation:
    engine.tree.require(path)
    operation = new_operation(engine.tree.root, MarkUnhealthy(unhealthy, reason), Verb.CHECK, path)
    operation.pending_status = None
    return operation


async def run(execution: Execution, operation: Operation, action: MarkUnhealthy) -> bool:
    instance = execution.engine.tree.at(operation.target)[0]
    if action.unhealthy or (instance.verb, instance.status) == (Verb.CHECK, Status.FAILED):
        transitions.set_health(instance, unhealthy=action.unhealthy)
        status = Status.FAILED if action.unhealthy else Status.COMPLETE
        execution.recorder.mark(operation.target, instance, Verb.CHECK, status, action.reason)
    return True
