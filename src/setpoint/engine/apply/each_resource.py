"""Takes each of a stack's resources through one step, with no template: to suspend or check it, say."""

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
        if not path:
            return await execution.act(operation, lambda run: self._on_stack(run, tree.root.id, ""))
        return not await execution.perform(
            operation, lambda run: self._on_instance(run, path, tree.at(path)[0])
        )

    async def _on_stack(self, run: Run, stack_id: str, path: str) -> bool:
        current = {each.id: each for each in run.tree.current(stack_id)}
        return await walk(
            self.order(list(current.values())),
            lambda id_: self._on_instance(run, join(path, current[id_].name), current[id_]),
        )

    async def _on_instance(self, run: Run, path: str, instance: ResourceInstance) -> bool:
        verb, is_recent = run.operation.verb, (instance.updated_at or 0) >= run.operation.created_at
        if run.woken and is_recent and (instance.verb, instance.status) == (verb, Status.COMPLETE):
            return True
        try:
            run.cancellation.check_before_starting()
            life, in_service = Lifecycle(run, path, instance), is_in_service(instance)
            life.begin(verb, self.doing)
            if inner := run.tree.inner_stack(instance):
                if not await self._on_stack(run, inner, path):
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
