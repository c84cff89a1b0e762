"""Brings one stack to its definition. A nested stack is a node that does the same, in this process."""

import asyncio
from collections.abc import Callable, Collection
from functools import partial

from setpoint.engine.containers import is_container
from setpoint.engine.names import join
from setpoint.engine.planning.decision import Decision, decide
from setpoint.engine.planning.graph import walk
from setpoint.engine.planning.pins import PropertyPath
from setpoint.engine.planning.scope import Outcome, Scope
from setpoint.engine.planning.wanted import evaluate
from setpoint.engine.running.apply import Applier
from setpoint.engine.running.brake import Stopped
from setpoint.engine.running.hooks import Hooks
from setpoint.engine.running.nesting import Nesting
from setpoint.engine.running.run import Run
from setpoint.engine.running.sweep import sweep
from setpoint.model.cloud import UnresolvedName
from setpoint.model.records import Instance
from setpoint.model.steps import Blocked, NeedsReplacement
from setpoint.model.values import Value


class Converger:
    def __init__(
        self, run: Run, scope: Scope, announce: Callable[[], None] = lambda: None, held: Collection[str] = ()
    ) -> None:
        """`announce` is called before any change, so that a stack in which nothing changes has no events.

        The resources that are `held` are left as they are. Nothing else may depend on them.
        """
        self._run, self._scope, self._announce, self._held = run, scope, announce, held
        self._in_service: dict[str, Instance] = {}
        self._sweeping = asyncio.Lock()

    async def converge_only(self, batch: Collection[str]) -> bool:
        """One batch of a group's members. What they replace goes at once, unless something still holds it."""
        if not await walk({name: set() for name in batch}, self._visit):
            return False
        instances = (each for name in batch for each in self._run.tree.instances(self._scope.stack_id, name))
        replaced = [each for each in instances if self._in_service[each.name] is not each]
        return await sweep(self._run, self._scope.path, replaced, patient=False) or not self._has_failed()

    async def revisit(self, name: str) -> bool:
        """One resource that is in service, as are those that it needs."""
        self._in_service = {each.name: each for each in self._run.tree.current(self._scope.stack_id)}
        return await self._visit(name)

    def _has_failed(self) -> bool:
        run = self._run
        inside = any(path.startswith(f"{self._scope.path}/") for path in run.failures)
        return inside or bool(run.brake.reason or run.brake.eased)

    async def converge(self, spares: Collection[str] = (), *, making_room: bool = True) -> bool:
        """After a failure nothing more is deleted, so that going back finds the old instances."""
        room_makers = self._run.retrier.room_makers
        if making_room and self._removed():
            room_makers.add(self._make_room)
        done = {*self._held, *self._in_service}
        try:
            left = {name: before for name, before in self._scope.edges.items() if name not in done}
            converged = await walk(left, self._visit)
        finally:
            room_makers.discard(self._make_room)
        if not converged:
            return False
        for name in spares:
            del self._in_service[name]
        if not self._scope.path:
            self._run.postponed.append(self._clean_up)
        elif not await self._clean_up(patient=False):
            # What blocks it may be outside, and waiting for this stack's new outputs before it lets go.
            if self._has_failed():
                return False
            self._run.postponed.append(self._clean_up)
        return True

    def _removed(self) -> list[Instance]:
        declared = self._scope.definition.resources
        return [each for each in self._run.tree.members(self._scope.stack_id) if each.name not in declared]

    async def _clean_up(self, *, patient: bool = True) -> bool:
        async with self._sweeping:
            members = (
                each for each in self._run.tree.members(self._scope.stack_id) if each.name not in self._held
            )
            doomed = [instance for instance in members if self._in_service.get(instance.name) is not instance]
            if not doomed:
                return True
            self._announce()
            return await sweep(self._run, self._scope.path, doomed, patient=patient)

    async def _make_room(self) -> None:
        """Delete now what has left the template and is needed by nothing that stays."""
        async with self._sweeping:
            free = {instance.id: instance for instance in self._removed()}
            needing = [each for each in self._run.tree.members(self._scope.stack_id) if each.id not in free]
            while needing:
                needing += [free.pop(needed) for needed in needing.pop().requires if needed in free]
            if free:
                self._announce()
                await sweep(self._run, self._scope.path, list(free.values()), patient=False)

    async def _visit(self, name: str) -> bool:
        path, applier = join(self._scope.path, name), None
        try:
            await self._before_update(name)
            while True:
                self._run.brake.check_before_starting()
                decision = await self._decide(name)
                if decision.action or decision.gone or decision.leftovers:
                    self._announce()
                requires = [self._in_service[before].id for before in self._scope.edges[name]]
                applier = Applier(self._run, self._scope, decision, requires)
                try:
                    instance = self._in_service[name] = await applier.apply()
                    break
                except NeedsReplacement:
                    continue  # The refusal is stored, so the next decision is to replace.
            if is_container(decision.wanted.type):
                nesting = Nesting(self._run, self._scope, path, instance, Converger, self._announce)
                if not await nesting.converge(decision.wanted):
                    return False
            else:
                self._scope.outcomes[name] = Outcome(instance, secret_keys=instance.secret_keys)
            await Hooks(self._run, path, instance).after_change()
        except Exception as error:
            if not isinstance(error, Stopped):
                self._announce()
            self._run.fail(path, self._in_service.get(name) or (applier and applier.instance) or None, error)
            return False
        return True

    async def _before_update(self, name: str) -> None:
        hooks = self._scope.definition.resources[name].hooks
        for current in self._run.tree.instances(self._scope.stack_id, name)[:1]:
            if "pre-update" in hooks:
                self._run.brake.check_before_starting()
                self._announce()
            await Hooks(self._run, join(self._scope.path, name), current).before_update(hooks)

    async def _decide(self, name: str) -> Decision:
        run, scope = self._run, self._scope

        def compute() -> Decision:
            instances = run.tree.instances(scope.stack_id, name)
            return decide(evaluate(scope, name), instances, run.observer, self._resolve, run.wishes)

        async def step() -> Decision:
            try:
                return await run.observer.settle(compute)
            except Blocked:
                run.observer.forget()
                raise

        return await run.retrier.run(step, partial(run.recorder.waiting, join(scope.path, name)))

    def _resolve(self, kind: str, text: Value, _path: PropertyPath) -> Value:
        found = text if self._run.tree.holders(text) else self._run.observer.resolve(kind, text)
        if isinstance(found, UnresolvedName):
            raise Blocked(str(found))  # Another resource may be about to make it.
        return found
