"""Check that each resource of a stack or nested stack exists and is sound."""

from setpoint.engine.apply.each_resource import EachResource
from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.operations.admission import require_standing
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state import transitions
from setpoint.model.capabilities import HealthChecks
from setpoint.model.operations import Check, Operation, new_operation
from setpoint.model.records import Verb
from setpoint.model.steps import Failed


def admit(engine: EngineContext, target: str = "") -> Operation:
    require_standing(engine.tree.root)
    return new_operation(engine.tree.root, Check(), Verb.CHECK, target)


async def run(execution: Execution, operation: Operation, action: Check) -> bool:
    checking = EachResource(_check, "Checking", "It is there and sound", only_reads=True)
    return await checking.run(execution, operation)


async def _check(life: Lifecycle) -> None:
    observation = await life.run.observer.read(life.instance)
    if observation.instance is None:
        raise Failed(observation.error or "It no longer exists.")
    if reason := HealthChecks.of(life.type).broken(observation.instance):
        raise Failed(reason)
    transitions.set_health(life.instance, unhealthy=False)
