"""What is done to a stack's resources as they stand, with no template: suspend, resume and check."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from setpoint.engine.names import join
from setpoint.engine.planning.graph import Edges, walk
from setpoint.engine.running.lifecycle import Lifecycle
from setpoint.engine.running.run import Run
from setpoint.engine.running.sweep import deletion_order
from setpoint.model.capabilities import HealthChecks
from setpoint.model.records import Instance, Status, Verb
from setpoint.model.steps import Failed


@dataclass(frozen=True)
class StackAction:
    verb: Verb
    doing: str
    done: str
    step: Callable[[Lifecycle], Awaitable[None]]
    order: Callable[[list[Instance]], Edges] = lambda instances: {each.id: set() for each in instances}

    async def on_stack(self, run: Run, stack_id: str, path: str = "") -> bool:
        current = {each.id: each for each in run.tree.current(stack_id)}
        return await walk(
            self.order(list(current.values())),
            lambda id_: self.on_instance(run, join(path, current[id_].name), current[id_]),
        )

    async def on_instance(self, run: Run, path: str, instance: Instance) -> bool:
        try:
            run.brake.check_before_starting()
            life, in_service = Lifecycle(run, path, instance), instance.made and not instance.released
            life.mark(self.verb, Status.IN_PROGRESS, self.doing)
            if inner := run.tree.inner_stack(instance):
                if not await self.on_stack(run, inner, path):
                    life.mark(self.verb, Status.FAILED, run.why_unfinished(path))
                    return False
            elif not in_service:
                raise Failed("It is not in service, since its last change did not finish. Update the stack.")
            elif self.verb is Verb.CHECK or not instance.external:
                await self.step(life)
        except Exception as error:
            run.fail(path, instance, error)
            return False
        life.mark(self.verb, Status.COMPLETE, self.done)
        return True


def _creation_order(instances: list[Instance]) -> Edges:
    edges: Edges = {instance.id: set() for instance in instances}
    for needed, needing in deletion_order(instances).items():
        for each in needing:
            edges[each].add(needed)
    return edges


async def _check(life: Lifecycle) -> None:
    sighting = await life.run.observer.read(life.instance)
    if sighting.instance is None:
        raise Failed(sighting.error or "It no longer exists.")
    if reason := HealthChecks.of(life.type).broken(sighting.instance):
        raise Failed(reason)
    life.instance.unhealthy = False


SUSPEND = StackAction(Verb.SUSPEND, "Suspending", "Suspended", Lifecycle.suspend, deletion_order)
RESUME = StackAction(Verb.RESUME, "Resuming", "Resumed", Lifecycle.resume, _creation_order)
CHECK = StackAction(Verb.CHECK, "Checking", "It is there and sound", _check)
