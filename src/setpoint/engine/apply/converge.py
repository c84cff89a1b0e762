"""Brings one stack to its definition. A nested stack is a node that does the same, in this process."""

from collections.abc import Callable, Collection
from functools import partial
from typing import TypeVar

from setpoint.engine.apply.applier import Applier
from setpoint.engine.apply.cleanup import deletable, delete_unwanted, retire
from setpoint.engine.apply.deletion import delete_instances, mark_leaving
from setpoint.engine.apply.hooks import Hooks
from setpoint.engine.apply.nesting import Nesting
from setpoint.engine.apply.run import Run
from setpoint.engine.plan.decision import Decision, decide
from setpoint.engine.plan.desired import evaluate
from setpoint.engine.plan.names import Names
from setpoint.engine.plan.pins import PropertyPath
from setpoint.engine.plan.scope import Outcome, Scope
from setpoint.engine.plan.unchanged import inputs_digest, last_applied
from setpoint.engine.runtime.cancellation import Parked, Stopped
from setpoint.engine.runtime.walk import walk
from setpoint.engine.state.containers import is_container
from setpoint.engine.state.names import join
from setpoint.model.cloud import UnresolvedName
from setpoint.model.records import ResourceInstance
from setpoint.model.steps import Blocked, NeedsReplacement
from setpoint.model.values import Unknown, Value

T = TypeVar("T")


class Converger:
    def __init__(
        self, run: Run, scope: Scope, announce: Callable[[], None] = lambda: None, held: Collection[str] = ()
    ) -> None:
        """`announce` is called before any change, so that a stack in which nothing changes has no events.

        The resources that are `held`, or that the operation leaves out, stay as they are. Nothing else may
        depend on them.
        """
        self._run, self._scope, self._announce = run, scope, announce
        self._held = frozenset(held or run.operation.held.get(scope.path, ()))
        self._in_service: dict[str, ResourceInstance] = {}

    async def converge_only(self, batch: Collection[str]) -> bool:
        """Converge one batch of a group's members, and delete what they replace unless that is blocked."""
        run = self._run
        if not await walk({name: set() for name in batch}, self._visit):
            return False
        members = tuple(f"{join(self._scope.path, name)}/" for name in batch)
        await retire(run, [path for path in run.postponed if f"{path}/".startswith(members)])
        instances = (each for name in batch for each in run.tree.instances(self._scope.stack_id, name))
        replaced = [each for each in instances if self._in_service[each.name] is not each]
        await delete_instances(run, deletable(run, replaced), retry_blocked=False)
        return not self._has_failed()

    async def revisit(self, name: str) -> bool:
        """Converge one resource again. It and all that it needs must be in service."""
        self._in_service = {each.name: each for each in self._run.tree.current(self._scope.stack_id)}
        return await self._visit(name)

    def _has_failed(self) -> bool:
        run = self._run
        inside = any(path.startswith(f"{self._scope.path}/") for path in run.failures)
        return inside or run.is_stopping

    async def converge(self, surge_members: Collection[str] = (), *, making_room: bool = True) -> bool:
        """Converge every resource. Deletions wait until the root stack has succeeded, for a rollback's sake.

        Unless `making_room`, a removed resource is not deleted sooner even if it is in the way.
        """
        run, scope, declared = self._run, self._scope, self._scope.definition.resources
        removed = [
            each
            for each in run.tree.members(scope.stack_id)
            if each.name not in declared and each.name not in self._held
        ]
        leaving = mark_leaving(run, deletable(run, removed))
        run.unwanted |= {each.id: each for each in leaving if making_room}
        done = {*self._held, *self._in_service}
        left = {name: before for name, before in scope.edges.items() if name not in done}
        if not await walk(left, self._visit):
            return False
        for name in surge_members:
            del self._in_service[name]
        members = (each for each in run.tree.members(scope.stack_id) if each.name not in self._held)
        if unwanted := [each for each in members if self._in_service.get(each.name) is not each]:
            self._announce()
            mark_leaving(run, deletable(run, unwanted))
            run.postponed[scope.path] = lambda retry_blocked: delete_unwanted(
                run, unwanted, retry_blocked=retry_blocked
            )
        return True

    async def _visit(self, name: str) -> bool:
        path, applier = join(self._scope.path, name), None
        try:
            if self._scope.last_applied(name)[1] and await self._skips(name):
                return True
            await self._before_update(name)
            while True:
                self._run.cancellation.check_before_starting()
                decision, inputs = await self._decide(name)
                if decision.action or decision.gone or decision.leftovers:
                    self._announce()
                applier = Applier(self._run, self._scope, decision, self._requires(name))
                try:
                    instance = self._in_service[name] = await applier.apply()
                    break
                except NeedsReplacement:
                    continue  # The refusal is stored, so the next decision is to replace.
            if is_container(decision.desired.type):
                nesting = Nesting(self._run, self._scope, path, instance, Converger, self._announce)
                if not await nesting.converge(decision.desired):
                    return False
            else:
                self._scope.outcomes[name] = Outcome(instance, secret_keys=instance.secret_keys)
            self._run.own_names.note(self._scope, name)
            self._note_replaced(name, instance)
            await Hooks(self._run, path, instance).after_change()
            if inputs:
                self._record_applied(name, instance, inputs)
        except Exception as error:
            if not isinstance(error, Stopped | Parked):
                self._announce()
            self._run.fail(path, self._in_service.get(name) or (applier and applier.instance) or None, error)
            return False
        return True

    def _requires(self, name: str) -> list[str]:
        return sorted(self._in_service[before].id for before in self._scope.edges[name])

    async def _skips(self, name: str) -> bool:
        run, scope = self._run, self._scope
        inputs = await run.observer.resolve(
            partial(self._noting_lookups, partial(inputs_digest, scope, name))
        )
        holder = run.unchanged.skip(scope, name, inputs, run.own_names)
        if holder is None or holder.requires != self._requires(name):
            return False
        self._in_service[name] = holder
        return True

    def _record_applied(self, name: str, holder: ResourceInstance, inputs: str) -> None:
        """Record that a nested stack has converged. Its dependants then take it as it is stored."""
        run, inner = self._run, self._scope.outcomes[name].inner
        if not (inner and run.operation.follows_template) or run.operation.held or holder.hooks:
            return
        stack = run.tree.nested[holder.physical_id or ""]
        if (
            applied := last_applied(self._scope.definition.resources[name], inner, inputs)
        ) != stack.last_applied:
            stack.last_applied = applied
            run.journal.put(stack)
        if applied:
            del self._scope.outcomes[name]

    def _noting_lookups(self, compute: Callable[[], T]) -> T:
        observer, before = self._run.observer, self._run.observer.lookups
        try:
            return compute()
        finally:
            self._scope.reads_cloud |= observer.lookups != before

    def _note_replaced(self, name: str, current: ResourceInstance) -> None:
        run = self._run
        if replaced := [
            each for each in run.tree.instances(self._scope.stack_id, name) if each is not current
        ]:
            run.unwanted |= {each.id: each for each in mark_leaving(run, deletable(run, replaced))}

    async def _before_update(self, name: str) -> None:
        hooks = self._scope.definition.resources[name].hooks
        for current in self._run.tree.instances(self._scope.stack_id, name)[:1]:
            if "pre-update" in hooks:
                self._run.cancellation.check_before_starting()
                self._announce()
            await Hooks(self._run, join(self._scope.path, name), current).before_update(hooks)

    async def _decide(self, name: str) -> tuple[Decision, str | None]:
        """The decision, and for a nested stack the digest of the inputs from which that was made."""
        run, scope = self._run, self._scope

        def compute() -> tuple[Decision, str | None]:
            instances, desired = run.tree.instances(scope.stack_id, name), evaluate(scope, name)
            names = Names(run.own_names, scope, desired, _wait_for_name, _wait_for_own)
            return decide(desired, instances, run.observer, names, run.options), inputs_digest(scope, name)

        async def step() -> tuple[Decision, str | None]:
            try:
                return await run.observer.resolve(partial(self._noting_lookups, compute))
            except Blocked:
                run.observer.forget()
                raise

        return await run.retrier.run(step, partial(run.recorder.waiting, join(scope.path, name)))


def _wait_for_name(kind: str, text: str, path: PropertyPath, error: UnresolvedName) -> Value:
    raise Blocked(str(error))  # Another resource may be about to make it.


def _wait_for_own(reference: Unknown) -> Value:
    raise Blocked(f"It names the object of {reference.path}, which has not been made")
