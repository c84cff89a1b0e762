"""What is known of the cloud, for code that does no I/O.

Planning is synchronous and pure. When it asks for something that has not been read, it gets a stand-in and
the question is noted. `resolve` then fetches all the answers at once and runs the code again.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.pace import Pace
from setpoint.engine.state.sizes import StoredSize
from setpoint.model.cloud import Cloud, OwnedByAnother, UnresolvedName
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.values import Unknown, Value
from setpoint.template.tally import Tally

T = TypeVar("T")
S = TypeVar("S")

NOT_READ_YET = Unknown("", derivation="not read yet")


@dataclass(frozen=True)
class ObservedState:
    """The result of reading an object: the refreshed instance, an error, or neither if it is gone."""

    instance: ResourceInstance | None = None
    error: str | None = None
    of_another_user: bool = False
    """The error is only that the object is a colleague's."""


class Observer:
    def __init__(
        self,
        engine: EngineContext,
        *,
        awaits_lost_creates: bool = False,
        strict: bool = False,
        in_place: bool = False,
    ) -> None:
        """With `awaits_lost_creates`, an unconfirmed create gets time to land before it counts as absent.

        With `strict`, a live attribute of a vanished object is an error. With `in_place`, the limits count
        stored resources too, until their stacks are expanded.
        """
        self.engine, self.awaits_lost_creates, self.strict = engine, awaits_lost_creates, strict
        self.tally = Tally(StoredSize(engine.tree), in_place=in_place)
        self.lookups = 0
        """How often a template has used a value from the cloud, such as a live attribute."""
        self._shared: dict[Hashable, asyncio.Future[Any]] = {}
        self._answers: dict[Hashable, Any] = {}
        self._questions: dict[Hashable, Callable[[], Awaitable[Any]]] = {}

    async def resolve(self, compute: Callable[[], T]) -> T:
        answers: dict[Hashable, Any] = {}
        while True:
            # `compute` cannot be interrupted, so concurrent callers never see each other's questions.
            self._answers, self._questions = answers, {}
            try:
                result = compute()
                if not self._questions:
                    return result
            except SetpointError:
                if not self._questions:
                    raise
            for key, fetch in self._questions.items():
                if key not in self._shared:
                    self._shared[key] = asyncio.ensure_future(fetch())
            fetching = {key: self._shared[key] for key in self._questions}
            answers.update(
                zip(fetching, await asyncio.gather(*map(asyncio.shield, fetching.values())), strict=True)
            )

    def without_cloud(self, compute: Callable[[], T]) -> list[T]:
        """The result as a list of one, or an empty list if it fails or would need the cloud."""
        self._answers, self._questions = {}, {}
        try:
            result = compute()
        except SetpointError:
            return []
        return [] if self._questions else [result]

    @property
    def is_waiting(self) -> bool:
        """Whether the running computation has been given a stand-in, and so will be run again."""
        return bool(self._questions)

    def forget(self) -> None:
        """Drop the cached answers, because the cloud has changed."""
        self._shared.clear()

    def _ask(self, key: Hashable, fetch: Callable[[], Awaitable[T]], stand_in: S) -> T | S:
        if key in self._answers:
            return self._answers[key]  # type: ignore[no-any-return]
        self._questions[key] = fetch
        return stand_in

    def refresh(self, instance: ResourceInstance, wanted: frozenset[str] = frozenset()) -> ObservedState:
        key = ("read", instance.id, instance.physical_id, wanted)
        return self._ask(key, lambda: self.read(instance, wanted), ObservedState(instance))

    def live(self, instance: ResourceInstance, attribute: str) -> ObservedState | None:
        """The observed state with this live attribute, or None while that has not been read."""
        self.lookups += 1
        observation = self.refresh(instance, frozenset([attribute]))
        return None if observation.instance is instance else observation

    def resolve_name(self, kind: str, text: str, *, anywhere: bool = False) -> str | Unknown | UnresolvedName:
        async def fetch() -> str | UnresolvedName:
            try:
                return await self.engine.cloud.resolve(kind, text, anywhere=anywhere)
            except UnresolvedName as error:
                return error

        return self._ask(("name", kind, text, anywhere), fetch, NOT_READ_YET)

    def ask(self, key: str, fetch: Callable[[Cloud], Awaitable[Value]]) -> Value:
        self.lookups += 1
        return self._ask(("asked", key), lambda: fetch(self.engine.cloud), NOT_READ_YET)

    def availability_zones(self) -> Value:
        self.lookups += 1
        return self._ask("zones", self.engine.cloud.availability_zones, NOT_READ_YET)

    async def read(self, instance: ResourceInstance, wanted: frozenset[str] = frozenset()) -> ObservedState:
        """Read an instance's object by its id, or by its token if its create got no answer."""
        try:
            seen = replace(instance, physical_id=instance.physical_id or await self._find(instance))
            if seen.physical_id is None:
                return ObservedState()
            observed = await self.engine.type_of(seen).read(ReadingContext(self.engine, seen), wanted)
        except SetpointError as error:
            return ObservedState(
                error=self.engine.redactor.scrub(str(error)),
                of_another_user=isinstance(error, OwnedByAnother),
            )
        if observed is None:
            return ObservedState()
        seen.observed = dict(observed)
        return ObservedState(seen)

    async def _find(self, instance: ResourceInstance) -> str | None:
        if (sent_at := instance.unanswered.get("")) is None:
            return None
        context, resource_type = ReadingContext(self.engine, instance), self.engine.type_of(instance)
        pace = self.engine.pace if self.awaits_lost_creates and not resource_type.local else None
        found = await seek(lambda: resource_type.find(context), sent_at, pace)
        return found[0] if found else None


async def seek(find: Callable[[], Awaitable[T]], sent_at: float, pace: Pace | None) -> T:
    """Find the object of an unconfirmed create. With a `pace`, keep trying while it may still land."""
    slowest = 0.0
    while True:
        asked_at = time.time()
        found = await find()
        slowest = max(slowest, time.time() - asked_at)
        if found or pace is None or (patience := sent_at + pace.landing(slowest) - asked_at) <= 0:
            return found
        await asyncio.sleep(min(patience, 1))
