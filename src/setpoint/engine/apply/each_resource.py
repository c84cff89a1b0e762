"""Takes each of a stack's resources through one step, with no template: to suspend or check it, say."""

import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.apply.run import Run
from setpoint.engine.plan.graph import Edges
from setpoint.engine.runtime.walk import walk
from setpoint.engine.state.names import join
from setpoint.engine.state.transitions import is_in_service
from setpoint.model.operations import Operation
from setpoint.model.records import ResourceInstance, Status
from setpoint.model.steps import Failed


@dataclass(frozen=True)
class EachResource:
    """A step that was begun is run again after a lost answer or a restart, so it must look before it acts."""

    step: Callable[[Lifecycle], Awaitable[None]]
    doing: str
    done: str
    """`doing` and `done` are the reasons in a resource's events."""
    order: Callable[[list[ResourceInstance]], Edges] = lambda instances: {
        each.id: set() for each in instances
    }
    """Gives the dependencies between the steps. By default there are none."""
    only_reads: bool = False
    """Whether the step changes nothing, so that external resources take part too."""

    async def run(self, execution: Execution, operation: Operation) -> bool:
        """Run the step on the operation's target, or else on the whole stack."""
        tree, path = execution.engine.tree, operation.target
        since, operation.began_at = operation.began_at or math.inf, operation.began_at or time.time()
        execution.journal.put(operation)
        if not path:
            return await execution.act(operation, lambda run: self._on_stack(run, tree.root.id, "", since))
        return not await execution.perform(
            operation, lambda run: self._on_instance(run, path, tree.at(path)[0], since)
        )

    async def _on_stack(self, run: Run, stack_id: str, path: str, since: float) -> bool:
        current = {each.id: each for each in run.tree.current(stack_id)}
        return await walk(
            self.order(list(current.values())),
            lambda id_: self._on_instance(run, join(path, current[id_].name), current[id_], since),
        )

    async def _on_instance(self, run: Run, path: str, instance: ResourceInstance, since: float) -> bool:
        """An instance that has completed `since` an earlier run of this operation began is passed over."""
        verb = run.operation.verb
        if (instance.verb, instance.status) == (verb, Status.COMPLETE) and (
            instance.updated_at or 0
        ) >= since:
            return True
        try:
            run.cancellation.check_before_starting()
            life, in_service = Lifecycle(run, path, instance), is_in_service(instance)
            life.begin(verb, self.doing)
            if inner := run.tree.inner_stack(instance):
                if not await self._on_stack(run, inner, path, since):
                    run.fail_stack(path, instance)
                    return False
            elif not in_service:
                raise Failed("It is not in service, since its last change did not finish. Update the stack.")
            elif self.only_reads or not instance.external:
                await self.step(life)
        except Exception as error:
            run.fail(path, instance, error)
            return False
        life.mark(verb, Status.COMPLETE, self.done)
        return True
