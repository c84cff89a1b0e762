"""Resume a suspended stack or nested stack: each resource after all that it needs."""

from setpoint.engine.apply.deletion import deletion_order
from setpoint.engine.apply.each_resource import EachResource
from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.operations.admission import require_standing
from setpoint.engine.plan.graph import Edges
from setpoint.engine.runtime.context import Setting
from setpoint.model.operations import Operation, Resume, new_operation
from setpoint.model.records import Instance, Verb


def admit(setting: Setting, target: str = "") -> Operation:
    require_standing(setting.tree.root)
    return new_operation(setting.tree.root, Resume(), Verb.RESUME, target)


async def run(execution: Execution, operation: Operation, action: Resume) -> bool:
    return await EachResource(Lifecycle.resume, "Resuming", "Resumed", _creation_order).run(
        execution, operation
    )


def _creation_order(instances: list[Instance]) -> Edges:
    edges: Edges = {instance.id: set() for instance in instances}
    for needed, needing in deletion_order(instances).items():
        for each in needing:
            edges[each].add(needed)
    return edges
