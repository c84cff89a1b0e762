"""Brings one stack to its definition. A nested stack is a node that does the same, in this process."""

import asyncio
from collections.abc import Callable
from functools import partial

from setpoint.engine.apply import Applier
from setpoint.engine.brake import Stopped
from setpoint.engine.containers import is_container
from setpoint.engine.decision import Decision, decide
from setpoint.engine.graph import walk
from setpoint.engine.names import join
from setpoint.engine.pins import PropertyPath
from setpoint.engine.run import Run
from setpoint.engine.scope import Outcome, Scope
from setpoint.engine.sweep import sweep
from setpoint.engine.wanted import evaluate
from setpoint.model.cloud import UnresolvedName
from setpoint.model.records import Instance, Status, Verb
from setpoint.model.steps import Blocked, NeedsReplacement
from setpoint.model.values import Value, reveal, same


class Converger:
    def __init__(self, run: Run, scope: Scope, announce: Callable[[], None] = lambda: None) -> None:
        """`announce` is called before any change, so that a stack in which nothing changes has no events."""
        self._run, self._scope, self._announce = run, scope, announce
        self._in_service: dict[str, Instance] = {}
        self._sweeping = asyncio.Lock()

    async def converge(self) -> bool:
        """After a failure nothing more is deleted, so that going back finds the old instances."""
        room_makers = self._run.retrier.room_makers
        if self._removed():
            room_makers.add(self._make_room)
        try:
            converged = await walk(self._scope.edges, self._visit)
        finally:
            room_makers.discard(self._make_room)
        if not converged:
            return False
        if not self._scope.path:
            self._run.postponed.append(self._clean_up)
        elif not await self._clean_up(patient=False):
            # What blocks it may be outside, and waiting for this stack's new outputs before it lets go.
            if (
                any(path.startswith(f"{self._scope.path}/") for path in self._run.failures)
                or self._run.brake.reason
                or self._run.brake.eased
            ):
                return False
            self._run.postponed.append(self._clean_up)
        return True

    def _removed(self) -> list[Instance]:
        declared = self._scope.definition.resources
        return [each for each in self._run.tree.members(self._scope.stack_id) if each.name not in declared]

    async def _clean_up(self, *, patient: bool = True) -> bool:
        async with self._sweeping:
            members = self._run.tree.members(self._scope.stack_id)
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
                return await self._converge_inner(decision, instance)
        except Exception as error:
            if not isinstance(error, Stopped):
                self._announce()
            self._run.fail(path, self._in_service.get(name) or (applier and applier.instance) or None, error)
            return False
        self._scope.outcomes[name] = Outcome(instance, secret_keys=instance.secret_keys)
        return True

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

    async def _converge_inner(self, decision: Decision, instance: Instance) -> bool:
        run, scope, path = self._run, self._scope, decision.wanted.path

        def announce() -> None:
            if instance.status is not Status.IN_PROGRESS:
                self._announce()
                verb = Verb.UPDATE if instance.made else Verb.CREATE
                run.recorder.mark(path, instance, verb, Status.IN_PROGRESS, "Its members change")

        outcome = await run.observer.settle(
            lambda: scope.open(instance.name, instance, decision.wanted.marked)
        )
        assert outcome.inner, "All values are known by now."
        if outcome.expansion and not same(instance.data, dict(outcome.expansion.data)):
            instance.data = dict(outcome.expansion.data)
            run.journal.put(instance)
        if instance.status is Status.FAILED:
            announce()
        if not await Converger(run, outcome.inner, announce).converge():
            if instance.status is Status.IN_PROGRESS:
                run.recorder.mark(path, instance, instance.verb, Status.FAILED, run.why_unfinished(path))
            return False

        scope.outcomes[instance.name] = outcome
        if instance.status is Status.IN_PROGRESS:
            reference = await run.observer.settle(lambda: scope.reference(instance.name))
            reason, instance.reference, instance.made = (
                "Updated" if instance.made else "Adopted" if instance.verb is Verb.ADOPT else "Created",
                reveal(reference),
                True,
            )
            run.recorder.mark(path, instance, instance.verb, Status.COMPLETE, reason)
        return True
