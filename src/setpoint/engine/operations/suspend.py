"""Suspend a stack or a nested stack: each resource after all that need it."""

from setpoint.engine.operations.admission import new_operation, require_standing
from setpoint.engine.reading import Setting
from setpoint.engine.running.each_resource import EachResource
from setpoint.engine.running.execution import Execution
from setpoint.engine.running.lifecycle import Lifecycle
from setpoint.engine.running.sweep import deletion_order
from setpoint.model.operations import (
    Operation,
    Suspend,
)
from setpoint.model.records import Verb


def admit(setting: Setting, target: str = "") -> Operation:
    require_standing(setting.tree.root)
    return new_operation(setting.tree.root, Suspend(), Verb.SUSPEND, target)


async def run(execution: Execution, operation: Operation, action: Suspend) -> bool:
    suspending = EachResource(Lifecycle.suspend, "Suspending", "Suspended", deletion_order)
    return await suspending.run(execution, operation)
