"""Resume a suspended stack or nested stack: each resource after all that it needs."""

from setpoint.engine.apply.deletion import deletion_order
from setpoint.engine.apply.each_resource import EachResource
from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.operations.admission import require_standing
from setpoint.engine.plan.graph import Edges, reversed_edges
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.operations import Operation, Resume, new_operation
from setpoint.model.records import ResourceInstance, Verb


def admit(engine: EngineContext, target: str = "") -> Operation:
    require_standing(engine.tree.root)
    return new_operation(engine.tree.root, Resume(), Verb.RESUME, target)


async def run(execution: Execution, operation: Operation, action: Resume) -> bool:
    return await EachResource(Lifecycle.resume, "Resuming", "Resumed", _creation_order).run(
        execution, operation
    )


def _creation_order(instances: list[ResourceInstance]) -> Edges:
    return reversed_edges(deletion_order(instances))
