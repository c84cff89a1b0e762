"""Takes one instance through its type's steps, keeping its row true at every point."""

import time
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from setpoint.engine.names import new_token, physical_name
from setpoint.engine.planning.candidates import Candidate
from setpoint.engine.planning.decision import Decision
from setpoint.engine.planning.pins import merged
from setpoint.engine.planning.wanted import Wanted
from setpoint.engine.running.publishing import is_polled, publish
from setpoint.engine.running.run import Run
from setpoint.engine.running.writing import ITSELF, WritingContext
from setpoint.model.cloud import CloudError
from setpoint.model.records import Instance, RootStack, Status, Verb
from setpoint.model.steps import Failed, Update
from setpoint.model.values import Json, Properties, same

T = TypeVar("T")


def new_instance(wanted: Wanted, stack_id: str, stack_name: str, root: RootStack) -> Instance:
    name = wanted.definition.name
    return Instance(
        id=uuid.uuid4().hex,
        stack_id=stack_id,
        name=name,
        kind=wanted.type.name,
        type_name=wanted.definition.type_name,
        physical_name=physical_name(stack_name, name, wanted.type.name_limit),
        token=new_token(root),
        created_at=time.time(),
    )


class Lifecycle:
    def __init__(self, run: Run, path: str, instance: Instance) -> None:
        self.run, self.path, self.instance = run, path, instance
        self.type = run.setting.type_of(instance)

    def mark(self, verb: Verb, status: Status, reason: str) -> None:
        self.run.recorder.mark(self.path, self.instance, verb, status, reason)

    def _context(self, properties: Properties | None = None) -> WritingContext:
        return WritingContext(self.run, self.path, self.instance, properties)

    async def _step(
        self, step: Callable[[], Awaitable[T]], *, wants_room: bool = True, patient: bool = True
    ) -> T:
        waiting = partial(self.run.recorder.waiting, self.path)
        return await self.run.retrier.run(step, waiting, wants_room=wants_room, patient=patient)

    async def create(self) -> None:
        context = self._context()

        async def step() -> None:
            await context.create_itself()
            self.instance.observed = dict(await self.type.finish(context))

        try:
            await self._step(step)
        except Failed:
            if not await self._clear_rivals(context):
                raise
            await self._step(step)
        self.instance.made = True

    async def _clear_rivals(self, context: WritingContext) -> bool:
        """A request that was thought lost may have landed, and taken what its repeat needed, such as a port.

        Neither has been in service, and each may have spoiled the other, so both go.
        """
        instance, ours = self.instance, self.instance.physical_id
        if ours is None or ITSELF not in instance.doubted or not self.type.carries_token(context):
            return False
        rivals = [each for each in await self._step(lambda: self.type.find(context)) if each != ours]
        if not rivals:
            return False
        for physical_id in (*rivals, ours):
            context.change_id(physical_id)
            await self.delete(snapshot=False)
        self.run.tree.set_physical_id(instance, None)
        self.run.journal.put(instance)
        return True

    async def finish(self) -> None:
        self.instance.observed = dict(await self._step(lambda: self.type.finish(self._context())))
        self.instance.made = True

    def take_sighting(self, seen: Instance) -> None:
        if self.instance.physical_id is None and seen.physical_id:
            self._context().adopt_found(seen.physical_id)
        if not self.instance.released:  # What it had before is what `reclaim` will give it again.
            self.instance.observed = seen.observed

    async def recover(self, decision: Decision, kept: Candidate, *, was_being_deleted: bool) -> None:
        """Finish whatever was cut short, then make the changes that are wanted."""
        if self.instance.released:
            await self._step(lambda: self.type.reclaim(self._context()))
            self.instance.released = False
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
        if kept.effects:
            attempts = [*instance.attempts, *([{**instance.properties, **kept.drift}] if kept.drift else [])]
            update = Update(frozenset(kept.effects), instance.properties, attempts)
            if not any(same(attempt, decision.properties) for attempt in attempts):
                attempts = [*attempts, decision.properties]
            instance.attempts, instance.pins = attempts, merged(instance.pins, decision.pins)
            instance.secret_keys = sorted({*instance.secret_keys, *decision.wanted.secret_keys})
            self.run.journal.put(instance)
            context = self._context(decision.properties)
            instance.observed = dict(await self._step(lambda: self.type.update(context, update)))
        instance.properties, instance.attempts, instance.refusal = decision.properties, [], None

    async def adopt(self, given: Mapping[str, Json]) -> None:
        instance, context = self.instance, self._context()
        if not given.get("id"):
            raise Failed("The data to adopt gives no id for it.")
        if self.type.local:
            await self.type.prepare(context)
        context.save(**given.get("data") or {})
        instance.parts = dict(given.get("parts") or {})
        sighting = await self.run.observer.read(replace(instance, physical_id=given["id"], made=True))
        if sighting.instance is None:
            raise Failed(sighting.error or f"There is no {self.type.name} with the id {given['id']}.")
        try:
            for name in (*self.type.attributes, "show"):
                self.type.attribute(sighting.instance, name)
        except (AttributeError, LookupError, TypeError, ValueError):
            instance.data = {}
            raise Failed(f"The data to adopt is not that of a {self.type.name}.") from None
        context.change_id(given["id"])
        instance.observed, instance.made = sighting.instance.observed, True

    async def publish(self) -> None:
        if is_polled(self.instance):
            await self._step(lambda: publish(self.run, self.instance))

    async def suspend(self) -> None:
        await self._step(lambda: self.type.suspend(self._context()))

    async def resume(self) -> None:
        await self._step(lambda: self.type.resume(self._context()))

    async def capture(self, token: str) -> Properties:
        return await self._step(lambda: self.type.capture(self._context(), token))

    async def release(self, successor: Properties) -> None:
        self.instance.released = True
        self.run.journal.put(self.instance)
        await self._step(lambda: self.type.release(self._context(), successor))

    async def delete(self, *, snapshot: bool, patient: bool = True) -> None:
        context = self._context()

        async def step() -> None:
            if self.instance.physical_id is None and ITSELF in self.instance.unanswered:
                await context.find_itself()
            if snapshot and self.instance.made:
                await self.type.snapshot(context)
            await self.type.delete(context)

        await self._step(step, wants_room=False, patient=patient)
