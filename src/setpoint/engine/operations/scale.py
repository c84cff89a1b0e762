"""Apply a scaling policy for a signal. That changes the group's size, and leaves all else alone."""

import time
from dataclasses import dataclass
from functools import partial

from setpoint.engine.apply.converge import Converger
from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.growth import reserve_change
from setpoint.engine.apply.nesting import Nesting
from setpoint.engine.apply.publishing import publish
from setpoint.engine.apply.run import Run
from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.edited import conflicting_edit
from setpoint.engine.plan.own_names import OwnNames
from setpoint.engine.plan.planner import plan_stack
from setpoint.engine.plan.rollouts import RolloutPlan
from setpoint.engine.plan.scope import Outcome, Scope, stored_scopes
from setpoint.engine.preflight.deletions import with_losses
from setpoint.engine.preflight.protection import protection_blockers
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.protection import protection_of, refusal
from setpoint.engine.state.redaction import with_secrets
from setpoint.engine.state.transitions import is_ready
from setpoint.model.groups import NoAdjustment, ScalableType
from setpoint.model.operations import Operation, Scale
from setpoint.model.plans import Change, Plan
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance, Status, Verb
from setpoint.model.values import Json, reveal, same
from setpoint.template.limits import LimitExceeded


@dataclass(frozen=True)
class Resizing:
    engine: EngineContext
    path: str
    group: ResourceInstance
    before: dict[str, Json]
    """The group's data at its former size."""

    @classmethod
    def begin(cls, engine: EngineContext, operation: Operation) -> "Resizing":
        """Give the group its new size, in the tree only. Raises `NoAdjustment`.

        The operation's id goes with the size, so whoever begins it again does not adjust twice.
        """
        assert isinstance(operation.action, Scale)
        tree, adjustment = engine.tree, operation.action.adjustment
        groups = (
            pair for pair in tree.walk(tree.root.id, current=True) if pair[1].physical_id == adjustment.group
        )
        path, group = next(groups, ("", None))
        if group is None or not isinstance(kind := engine.type_of(group), ScalableType):
            raise NoAdjustment("the policy names no scaling group of this stack")
        resizing = cls(engine, path, group, group.data)
        if edit := conflicting_edit(tree.root, resizing.revision_id):
            raise NoAdjustment(f"the stored template is from before {edit}; update the stack first")
        if group.scaled_by != operation.id:
            if not group.made or group.is_suspended or group.verb is Verb.DELETE:
                raise NoAdjustment(f"{path} is {group.state}")
            if group.pause_until is not None:
                raise NoAdjustment(f"the rolling update of {path} has not been finished")
            members = tree.current(group.physical_id)
            sound = {each.name for each in members if is_ready(each)}
            group.data = dict(kind.adjusted(group, sound, adjustment, time.time()))
            group.scaled_by = operation.id
        return resizing

    @property
    def revision_id(self) -> str | None:
        return self.engine.tree.root.revision_of(self.group)

    def scopes(self, observer: Observer) -> list[Scope]:
        """The stacks from the root's down to the one that has the group."""
        return stored_scopes(observer, self.engine.store.revision(self.revision_id or ""), self.path)

    def open(self, observer: Observer) -> tuple[Scope, Outcome, set[str]]:
        """The stack that has the group, the group's members, and those of them that need no work."""
        scope = self.scopes(observer)[-1]
        scope.outcome(self.group.name)  # It must still be in the template.
        outcome = scope.open(self.group.name, self.group, with_secrets(self.group))
        staying = {member.name for member in outcome.expansion.members} if outcome.expansion else set()
        return scope, outcome, staying & (outcome.group_state.sound if outcome.group_state else set())


async def preview(engine: EngineContext, operation: Operation) -> Plan:
    """Plan a scaling. It changes the tree, so that must be one that is only read."""
    resizing, observer = Resizing.begin(engine, operation), Observer(engine, in_place=True)

    def compute() -> list[Change]:
        _, outcome, held = resizing.open(observer)
        return plan_stack(outcome.inner, OperationOptions(), held).changes if outcome.inner else []

    changes, blockers = await with_losses(engine, await observer.resolve(compute))
    blockers += protection_blockers(engine.tree, changes)
    return engine.redactor.scrub_plan(Plan(engine.tree.root.name, tuple(changes), blockers=tuple(blockers)))


async def run(execution: Execution, operation: Operation, action: Scale) -> bool:
    try:
        resizing = Resizing.begin(execution.engine, operation)
    except NoAdjustment as why:
        policy = execution.engine.tree.at(operation.target)[0]
        execution.recorder.note(operation.target, policy, f"No scaling: {why}")
        return True
    execution.journal.put(resizing.group)
    operation.revision_id = resizing.revision_id
    return not await execution.perform(operation, partial(_scale, resizing=resizing))


async def _scale(run: Run, resizing: Resizing) -> bool:
    path, group = resizing.path, resizing.group
    try:
        run.cancellation.check_before_starting()
        scope, outcome, held = await run.observer.resolve(lambda: resizing.open(run.observer))
        run.own_names = OwnNames((await run.observer.resolve(lambda: resizing.scopes(run.observer)))[0])
        _require_unprotected(run, resizing, outcome)
        nesting = Nesting(run, scope, path, group, Converger)
        nesting.announce(f"Scaling to {len(outcome.expansion.members) if outcome.expansion else 0}")
        succeeded = await nesting.follow(RolloutPlan(outcome), held, cleans_up=True)
    except NoAdjustment as why:
        run.recorder.note(path, group, f"No scaling: {why}")
        return True
    except Exception as error:
        if isinstance(error, LimitExceeded):
            group.data = resizing.before  # Or every later update would ask for the size that was refused.
        if group.status is not Status.IN_PROGRESS:
            run.recorder.mark(path, group, Verb.UPDATE, Status.IN_PROGRESS, "Scaling")
        run.fail(path, group, error)
        return False
    for above in await run.observer.resolve(lambda: resizing.scopes(run.observer)):
        await _refresh_metadata(run, above)
    return succeeded


def _require_unprotected(run: Run, resizing: Resizing, outcome: Outcome) -> None:
    """Refuse a size without a protected member, and keep the old one: later updates would ask for it too."""
    staying = outcome.inner.definition.resources if outcome.inner else {}
    for member in run.tree.members(resizing.group.physical_id):
        if member.name not in staying and (protected := protection_of(run.tree, member)) is not None:
            resizing.group.data = resizing.before
            run.journal.put(resizing.group)
            raise NoAdjustment(f"{run.tree.path_of(member)}: {refusal(run.tree.root, protected, 'deleted')}")


async def _refresh_metadata(run: Run, scope: Scope) -> None:
    """Update the `metadata` sections after a scaling, as Heat does, since they may list the members."""
    for name, definition in scope.definition.resources.items():
        for instance in run.tree.instances(scope.stack_id, name)[:1]:
            if instance.metadata and instance.made:
                try:
                    metadata = reveal(await run.observer.resolve(partial(definition.metadata, scope)))
                    reserve_change(run, instance, instance.metadata, metadata)
                except SetpointError as error:
                    run.warnings.append(f"The metadata of {name} is out of date: {error}")
                    continue
                if not same(metadata, instance.metadata):
                    instance.metadata = metadata
                    run.journal.put(instance)
                try:
                    await publish(run, instance)
                except SetpointError as error:
                    run.warnings.append(f"The metadata of {name} has not reached Swift: {error}")
