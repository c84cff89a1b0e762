"""Takes one instance through its type's steps, keeping its row true at every point."""

import time
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

from setpoint.engine.apply.approval import require_unprotected
from setpoint.engine.apply.gate import Gate, Step
from setpoint.engine.apply.publishing import polled_copy, publish
from setpoint.engine.apply.run import Run
from setpoint.engine.apply.writing import ITSELF, WritingContext
from setpoint.engine.plan.candidates import Candidate
from setpoint.engine.plan.decision import Decision
from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.plan.ownership import check_unmanaged
from setpoint.engine.plan.pins import merged
from setpoint.engine.runtime.removal_check import checked_by
from setpoint.engine.runtime.retries import MakeRoom
from setpoint.engine.state import transitions
from setpoint.engine.state.containers import is_container
from setpoint.engine.state.names import new_token, physical_name
from setpoint.engine.state.tree import Tree
from setpoint.model.capabilities import (
    Callbacks,
    ChangeRules,
    FinalSnapshot,
    Handover,
    Linking,
    Naming,
    StackSnapshots,
    Suspendable,
)
from setpoint.model.cloud import CloudError
from setpoint.model.definitions import StackIdentity
from setpoint.model.records import NestedStack, ResourceInstance, RootStack, Status, Verb
from setpoint.model.removals import Link
from setpoint.model.steps import Failed, Update
from setpoint.model.values import Json, Properties, same

T = TypeVar("T")


def new_instance(desired: DesiredState, stack_id: str, stack_name: str, root: RootStack) -> ResourceInstance:
    name = desired.definition.name
    return ResourceInstance(
        id=uuid.uuid4().hex,
        stack_id=stack_id,
        name=name,
        kind=desired.type.name,
        type_name=desired.definition.type_name,
        physical_name=physical_name(stack_name, name, Naming.of(desired.type).name_limit),
        token=new_token(root),
        created_at=time.time(),
    )


def add_instance(tree: Tree, desired: DesiredState, stack: StackIdentity) -> ResourceInstance:
    """A new instance in the tree, with its nested stack if it is one. Neither is stored yet."""
    instance = new_instance(desired, cast(str, stack.id), stack.name, tree.root)
    if is_container(desired.type):
        tree.set_physical_id(instance, stack_id := str(uuid.uuid4()))
        tree.nested[stack_id] = NestedStack(
            id=stack_id,
            parent_id=instance.stack_id,
            name=instance.physical_name,
            created_at=instance.created_at,
        )
    tree.add(instance)
    return instance


class Lifecycle:
    def __init__(
        self, run: Run, path: str, instance: ResourceInstance, make_room: MakeRoom | None = None
    ) -> None:
        self.run, self.path, self.instance, self._make_room = run, path, instance, make_room
        self.type = run.engine.type_of(instance)

    def mark(self, verb: Verb, status: Status, reason: str) -> None:
        self.run.recorder.mark(self.path, self.instance, verb, status, reason)

    def begin(self, verb: Verb, reason: str) -> bool:
        """Mark the instance as in progress. False if it has been since before the operation was parked."""
        if begins := not (self.run.woken and self.instance.state == f"{verb}_{Status.IN_PROGRESS}"):
            self.mark(verb, Status.IN_PROGRESS, reason)
        return begins

    def _context(self, properties: Properties | None = None) -> WritingContext:
        return WritingContext(self.run, self.path, self.instance, properties)

    def _gate(self, step: Step, properties: Properties | None = None) -> Gate:
        return Gate(self.run, self.path, self.instance, step, self._context(properties))

    async def _step(
        self,
        step: Callable[[WritingContext], Awaitable[T]],
        gate: Gate | None = None,
        *,
        retry_blocked: bool = True,
    ) -> T:
        guard = gate or self._gate(Step.CHANGE)

        async def checked() -> T:
            with checked_by(guard.check):
                return await step(guard.context)

        waiting = partial(self.run.recorder.waiting, self.path)
        make_room = self._make_room if guard.step in (Step.CHANGE, Step.RELEASE) else None
        return await self.run.retrier.run(checked, waiting, make_room=make_room, retry_blocked=retry_blocked)

    async def create(self) -> None:
        async def step(context: WritingContext) -> None:
            await context.create_itself()
            transitions.enter_service(self.instance, await self.type.finish(context))

        try:
            await self._step(step)
        except Failed:
            if not await self._clear_duplicates(self._context()):
                raise
            await self._step(step)

    async def _clear_duplicates(self, context: WritingContext) -> bool:
        """After a failed create, delete its object and any duplicates. Returns whether there were any.

        A request that was thought lost may have landed, and taken what its repeat needed, such as a port.
        Neither object has been in service, and either may be incomplete, so the caller creates it again.
        """
        instance, ours = self.instance, self.instance.physical_id
        if ours is None or ITSELF not in instance.unconfirmed_parts or not self.type.carries_token(context):
            return False
        duplicates = [each for each in await self._step(self.type.find) if each != ours]
        if not duplicates:
            return False
        for physical_id in (*duplicates, ours):
            context.change_id(physical_id)
            await self.delete()
        self.run.tree.set_physical_id(instance, None)
        self.run.journal.put(instance)
        return True

    async def finish(self) -> None:
        transitions.enter_service(self.instance, await self._step(self.type.finish))

    def record_observation(self, seen: ResourceInstance) -> None:
        if self.instance.physical_id is None and seen.physical_id:
            self._context().adopt_found(seen.physical_id)
        if not self.instance.released:  # What it had before is what `reclaim` will give it again.
            self.instance.observed = seen.observed

    async def recover(self, decision: Decision, kept: Candidate, *, was_being_deleted: bool) -> None:
        """Finish whatever was interrupted, and then make the desired changes."""
        if self.instance.released:
            await self.reclaim()
        unfinished = was_being_deleted or not self.instance.made
        if unfinished:
            try:
                await self.finish()
                unfinished = False
            except (Failed, CloudError):
                if not kept.effects:  # Otherwise the template may have corrected the very cause.
                    raise
        await self.update(decision, kept)
        if unfinished:
            await self.finish()

    async def update(self, decision: Decision, kept: Candidate) -> None:
        instance = self.instance
        if kept.effects or instance.attempts:  # A restore may have failed with no property changed.
            attempts = [*instance.attempts, *([{**instance.properties, **kept.drift}] if kept.drift else [])]
            update = Update(frozenset(kept.effects), instance.properties, attempts, kept.restoring)
            if not any(same(attempt, decision.properties) for attempt in attempts):
                attempts = [*attempts, decision.properties]
            transitions.begin_update(instance, attempts)
            instance.pins = merged(instance.pins, decision.pins)
            instance.secret_keys = sorted({*instance.secret_keys, *decision.desired.secret_keys})
            instance.secrets = sorted({*instance.secrets, *decision.desired.secrets})
            self.run.journal.put(instance)
            gate = self._gate(Step.CHANGE, decision.properties)
            instance.observed = dict(
                await self._step(lambda context: self.type.update(context, update), gate)
            )
        if ChangeRules.of(self.type).always_updated(decision.properties):
            instance.updated_by = self.run.operation.origin_id
        transitions.finish_update(instance, decision.properties)
        instance.masked = decision.desired.masked

    async def adopt(self, given: Mapping[str, Json]) -> None:
        instance, context = self.instance, self._context()
        if not given.get("id"):
            raise Failed("The data to adopt gives no id for it.")
        if self.type.local:
            await self.type.prepare(context)
        context.save(**given.get("data") or {})
        transitions.set_parts(instance, given.get("parts") or {})
        observation = await self.run.observer.read(replace(instance, physical_id=given["id"], made=True))
        if observation.instance is None:
            raise Failed(observation.error or f"There is no {self.type.name} with the id {given['id']}.")
        try:
            for name in (*self.type.attributes, "show"):
                self.type.attribute(observation.instance, name)
        except (AttributeError, LookupError, TypeError, ValueError):
            instance.data = {}
            raise Failed(f"The data to adopt is not that of a {self.type.name}.") from None
        if not self.type.local:
            check_unmanaged(self.run.engine, observation.instance)
        context.change_id(given["id"])
        transitions.enter_service(instance, observation.instance.observed)

    async def publish(self) -> None:
        if polled_copy(self.run, self.instance):
            await self._step(lambda _: publish(self.run, self.instance))

    async def suspend(self) -> None:
        if isinstance(self.type, Suspendable):
            await self._step(self.type.suspend)

    async def resume(self) -> None:
        if isinstance(self.type, Suspendable):
            await self._step(self.type.resume)

    async def act(self, body: Json) -> str:
        return await self._step(
            lambda context: Callbacks.of(self.type).act(context, body, self.run.operation.id)
        )

    async def capture(self, token: str) -> Properties:
        kind = self.type
        assert isinstance(kind, StackSnapshots)
        return await self._step(lambda context: kind.capture(context, token))

    async def release(self, successor: Properties, taker: ResourceInstance) -> None:
        require_unprotected(self.run, self.instance, "replaced")
        transitions.release(self.instance, taker.id)
        self.run.journal.put(self.instance)
        handover = Handover.of(self.type)
        await self._step(lambda context: handover.release(context, successor), self._gate(Step.RELEASE))

    async def unlink(self, links: Sequence[Link]) -> None:
        await self._step(lambda context: Linking.of(self.type).unlink(context, links))

    async def reclaim(self) -> None:
        await self._step(Handover.of(self.type).reclaim)
        transitions.reclaim(self.instance)
        self.run.journal.put(self.instance)

    async def delete(self, *, absent: bool = False, first: bool = True, retry_blocked: bool = True) -> None:
        """Delete the object. If it is believed `absent`, delete only its secondary objects."""
        instance, gate = self.instance, self._gate(Step.CLEAR_UP if absent else Step.DELETE)
        gate.first = first

        async def step(context: WritingContext) -> None:
            if instance.physical_id is None and ITSELF in instance.unanswered:
                await context.find_itself()
            if instance.deletion_policy == "Snapshot" and instance.made and not absent:
                if not isinstance(self.type, FinalSnapshot):
                    raise Failed(f"Its deletion policy is Snapshot, which {self.type.name} does not support.")
                await self.type.snapshot(context)
                gate.snapshot_taken = True
            await self.type.delete(context)

        await self._step(step, gate, retry_blocked=retry_blocked)
