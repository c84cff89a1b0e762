"""The context of the steps that change the cloud, and the write-ahead rule for every create."""

import hashlib
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace

from setpoint.engine.apply.growth import reserve_change
from setpoint.engine.apply.publishing import publish
from setpoint.engine.apply.run import Run
from setpoint.engine.preflight.future_links import FutureLinks
from setpoint.engine.refresh.links import StoredLinks
from setpoint.engine.refresh.observer import seek
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.state import transitions
from setpoint.model.bundle import Bundle
from setpoint.model.callbacks import GuestCredentials, Signal
from setpoint.model.cloud import Cloud, NoAnswer
from setpoint.model.links import ChangingLinks
from setpoint.model.operations import Cancel, UpdateNested
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance, UnconfirmedCreate
from setpoint.model.removals import Link
from setpoint.model.steps import State, Watch
from setpoint.model.values import Json, Properties

ITSELF = ""
"""The part key of the instance's own object."""
_UNCONFIRMED_SECONDS = 24 * 3600


class _RunLinks(StoredLinks):
    """Implements `ChangingLinks`."""

    def __init__(self, run: Run, instance: ResourceInstance) -> None:
        super().__init__(run.engine, instance)
        self._run = run

    @property
    def converging(self) -> bool:
        return self._run.operation.converge

    def _is_final(self) -> bool:
        operation = self._run.operation
        if isinstance(operation.action, UpdateNested | Cancel) and operation.target:
            return operation.is_deleting or self._run.options.rolling_back
        return super()._is_final()

    async def in_template(self, link: Link, *, afresh: bool = False) -> str | None:
        run, own = self._run, self._tree.path_of(self._instance)
        if afresh:
            run.future_links = FutureLinks(run.tree.root.revision_id, run.future_links.top)
        return next((path for path in await run.future_links.paths(run.engine, link) if path != own), None)


class WritingContext(ReadingContext):
    def __init__(
        self, run: Run, path: str, instance: ResourceInstance, properties: Properties | None = None
    ) -> None:
        super().__init__(run.engine, instance, properties)
        self._run, self._path = run, path
        self.found: set[str] = set()
        """The secondary objects that `unmake` has found by their tokens."""

    @property
    def links(self) -> ChangingLinks:
        return _RunLinks(self._run, self._instance)

    def save(self, **data: Json) -> None:
        reserve_change(self._run, self._instance, [self.data.get(key) for key in data], list(data.values()))
        merged = self._instance.data | data
        self._instance.data = {key: value for key, value in merged.items() if value is not None}
        self._run.journal.put(self._instance)

    def is_first_of_kind(self) -> bool:
        return self._run.first_of_kind.setdefault(self.kind, self._instance.id) == self._instance.id

    def change_id(self, physical_id: str) -> None:
        self._run.tree.set_physical_id(self._instance, physical_id)
        self._run.journal.put(self._instance)

    async def until(self, watch: Watch, object_id: str, ready: Callable[[Json], bool], reason: str) -> Json:
        self._run.retrier.advancing()
        self._run.recorder.waiting(self._path, reason)
        return await self._run.cancellation.wait(self._run.poller.until(watch, object_id, ready))

    async def sleep_until(self, moment: float, reason: str) -> None:
        if moment > time.time():
            self._run.recorder.waiting(self._path, reason)
            await self._run.waits.until(moment)

    async def until_signals(
        self,
        of: GuestCredentials,
        topic: str,
        enough: Callable[[Sequence[Signal]], bool],
        reason: str,
        deadline: float | None = None,
    ) -> Sequence[Signal] | None:
        self._run.recorder.waiting(self._path, reason)
        with self._run.retrier.standing_by():
            return await self._run.waits.for_signals(of.key, topic, enough, deadline)

    def discard(self, signals: Iterable[Signal]) -> None:
        for signal in signals:
            self._run.journal.drop(signal)

    async def publish(self, server: State) -> None:
        if isinstance(server, ResourceInstance):
            await publish(self._run, server)

    async def run_stack(self, cloud: Cloud, name: str, bundle: Bundle | None, minutes: float | None) -> Json:
        with self._run.observer.tally.including(name):
            return await self._run.run_remote_stack(cloud, name, bundle, minutes)

    async def other_work(self, reason: str) -> bool:
        self._run.recorder.waiting(self._path, reason)
        return await self._run.retrier.other_work()

    async def make(
        self,
        key: str,
        send: Callable[[str], Awaitable[str]],
        find: Callable[[str], Awaitable[Sequence[str]]],
        kind: str | None = None,
    ) -> str:
        if made := self._instance.parts.get(key):
            return made
        transitions.add_part(self._instance, key, None)
        token = self._part_token(key)
        made = await self._send_once(key, lambda: send(token), lambda: find(token), kind)
        transitions.add_part(self._instance, key, made)
        return made

    async def unmake(
        self,
        key: str,
        delete: Callable[[str], Awaitable[None]],
        find: Callable[[str], Awaitable[Sequence[str]]],
        kind: str | None = None,
    ) -> None:
        instance, token = self._instance, self._part_token(key)
        ids = [made] if (made := instance.parts.get(key)) else []
        if key in instance.unanswered:
            ids += await self._seek(key, lambda: find(token), kind)
        elif key in instance.unconfirmed_parts:
            ids += await find(token)
        self.found.update(ids)
        for each in dict.fromkeys(ids):
            await delete(each)
        transitions.remove_part(instance, key)
        self._run.journal.put(instance)

    async def create_itself(self) -> None:
        resource_type = self._engine.type_of(self._instance)

        async def send() -> str:
            return await resource_type.create(self)

        if self._instance.physical_id is None and ITSELF in self._instance.unanswered:
            await self.find_itself()
        if self._instance.physical_id is None:
            await resource_type.prepare(self)
            self.change_id(await self._send(ITSELF, send))

    async def find_itself(self) -> None:
        """Find the object of a create that got no answer, and take its id."""
        resource_type = self._engine.type_of(self._instance)
        kind = self.kind if resource_type.carries_token(self) else None
        if not resource_type.local and (
            found := await self._seek(ITSELF, lambda: resource_type.find(self), kind)
        ):
            self.adopt_found(found[0])

    def adopt_found(self, physical_id: str) -> None:
        transitions.receive_answer(self._instance, ITSELF)
        self.change_id(physical_id)

    def _part_token(self, key: str) -> str:
        return f"{self.token}-{hashlib.sha256(key.encode()).hexdigest()[:8]}"

    async def _send_once(
        self,
        key: str,
        send: Callable[[], Awaitable[str]],
        find: Callable[[], Awaitable[Sequence[str]]],
        kind: str | None,
    ) -> str:
        if key in self._instance.unanswered and (found := await self._seek(key, find, kind)):
            transitions.receive_answer(self._instance, key)
            self._run.journal.put(self._instance)
            return found[0]
        return await self._send(key, send)

    async def _send(self, key: str, send: Callable[[], Awaitable[str]]) -> str:
        instance, journal = self._instance, self._run.journal
        transitions.send_request(instance, key)
        journal.put(instance)
        try:
            made = await send()
        except NoAnswer:
            transitions.send_request(instance, key)
            raise
        except SetpointError:
            if (
                key not in instance.unconfirmed_parts
            ):  # Otherwise the refusal may be due to an earlier try that has landed.
                transitions.receive_answer(instance, key)
            raise
        finally:
            journal.put(instance)
        transitions.receive_answer(instance, key)
        return made

    async def _seek(
        self, key: str, find: Callable[[], Awaitable[Sequence[str]]], kind: str | None
    ) -> Sequence[str]:
        found = await seek(find, self._instance.unanswered[key], self._engine.pace)
        if len(found) != 1:
            self._note_unconfirmed(key, kind)
        return found

    def _note_unconfirmed(self, key: str, kind: str | None) -> None:
        """Remember a token whose request may still land, or has landed twice."""
        instance, run = self._instance, self._run
        if key not in instance.unconfirmed_parts:
            transitions.lose_request(instance, key)
            run.journal.put(instance)
        if kind is None or (duplicate_type := self._engine.catalog.get(kind)) is None:
            return
        sought = replace(
            instance, physical_id=None, parts={}, unanswered={}, unconfirmed_parts=[], requires=[]
        )
        if key != ITSELF:
            blank = dict.fromkeys(duplicate_type.properties)
            sought = replace(
                sought, kind=kind, type_name=kind, token=self._part_token(key), properties=blank, data={}
            )
        unconfirmed = UnconfirmedCreate(
            id=sought.token, path=self._path, instance=sought, expires_at=time.time() + _UNCONFIRMED_SECONDS
        )
        run.tree.unconfirmed_creates[unconfirmed.id] = unconfirmed
        run.journal.put(unconfirmed)
