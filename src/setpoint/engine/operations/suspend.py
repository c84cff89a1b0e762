"""Suspend a stack or a nested stack: each resource after all that need it."""

from setpoint.engine.apply.deletion import deletion_order
from setpoint.engine.apply.each_resource import EachResource
from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.operations.admission import require_standing
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.operations import (
    Operation,
    Suspend,
    new_operation,
)
from setpoint.model.records import Verb


def admit(engine: EngineContext, target: str = "") -> Operation:
    require_standing(engine.tree.root)
    return new_operation(engine.tree.root, Suspend(), Verb.SUSPEND, target)


async def run(execution: Execution, operation: Operation, action: Suspend) -> bool:
    suspending = EachResource(Lifecycle.suspend, "Suspending", "Suspended", deletion_order)
    return await suspending.run(execution, operation)
