"""What a template would make of a stack, resource by resource, for Heat's previews."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.planner import plan_stack
from setpoint.engine.plan.scope import Scope, root_scope
from setpoint.engine.preflight.proposals import propose_template
from setpoint.engine.preflight.requests import Request
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import join
from setpoint.model.bundle import Bundle
from setpoint.model.plans import Action, Plan
from setpoint.model.values import Json


class PreviewAction(StrEnum):
    UNCHANGED = "unchanged"
    UPDATED = "updated"
    REPLACED = "replaced"
    ADDED = "added"
    DELETED = "deleted"


@dataclass(frozen=True)
class Preview:
    """A plan, with a `scope` whose outcomes are the planned ones."""

    scope: Scope
    plan: Plan

    def actions(self) -> dict[str, PreviewAction]:
        """What happens to each resource that the template declares, by path."""
        made_anew = (Action.CREATE, Action.REPLACE)
        replaced = {change.resource for change in self.plan.changes if change.action in made_anew}
        changed = {change.resource for change in self.plan.changes}

        def walk(scope: Scope) -> Iterator[tuple[str, PreviewAction]]:
            for name, outcome in scope.outcomes.items():
                path = join(scope.path, name)
                if not scope.observer.engine.tree.instances(scope.stack_id, name):
                    yield path, PreviewAction.ADDED
                elif path in replaced:
                    yield path, PreviewAction.REPLACED
                else:
                    # Heat counts every nested stack as updated.
                    yield (
                        path,
                        PreviewAction.UPDATED
                        if path in changed or outcome.inner
                        else PreviewAction.UNCHANGED,
                    )
                if outcome.inner:
                    yield from walk(outcome.inner)

        return dict(walk(self.scope))


async def preview(
    engine: EngineContext,
    bundle: Bundle,
    *,
    converge: bool = False,
    adopted: Mapping[str, Json] | None = None,
) -> Preview:
    request = Request(engine.tree.root.name, bundle, converge=converge)
    proposal = await propose_template(engine, request, bundle, with_quotas=False)
    observer = Observer(engine)

    def planned() -> Scope:
        plan_stack(
            scope := root_scope(observer, bundle), OperationOptions(converge=converge, adopted=adopted)
        )
        return scope

    return Preview(await observer.resolve(planned), proposal.plan)
