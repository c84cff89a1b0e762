"""Statuses and events."""

import time
from collections.abc import Callable
from typing import Protocol

from setpoint.engine.runtime.journal import Writer
from setpoint.engine.state import transitions
from setpoint.engine.state.redaction import Redactor, shown_id
from setpoint.engine.state.tree import Tree
from setpoint.model.reasons import OWNER_DIED, Reason
from setpoint.model.records import Event, Progress, ResourceInstance, Status, Verb

_LONGEST_REASON = 4000


class Listener(Protocol):
    def event(self, event: Event) -> None: ...

    def waiting(self, path: str, reason: str) -> None:
        """A resource that is in progress is waiting for something. This is not stored."""

    def slowed(self, service: str, error: str | None) -> None:
        """Requests to a service are slowed down because of this error, or with None no longer are."""


class Recorder:
    """Changes statuses, each together with its event."""

    def __init__(self, tree: Tree, redactor: Redactor, journal: Writer, listener: Listener | None) -> None:
        self._tree, self._redactor, self._journal, self._listener = tree, redactor, journal, listener
        self.watchers: list[Callable[[Event, Progress], None]] = []
        """Each gets every event, with the root stack or the instance whose status it changed, if any."""

    def mark(
        self, path: str, instance: ResourceInstance, verb: Verb, status: Status, reason: Reason | str
    ) -> None:
        self._set(instance, verb, status, reason)
        self._journal.put(instance)
        if nested := self._tree.nested.get(instance.physical_id or ""):
            self._set(nested, verb, status, reason)
            self._journal.put(nested)
        self._emit(instance, instance.stack_id, path, instance.type_name, shown_id(instance))

    def mark_root(self, verb: Verb, status: Status, reason: Reason | str) -> None:
        root = self._tree.root
        self._set(root, verb, status, reason)
        self._emit(root, root.id, "", "OS::Heat::Stack", root.id)

    def note(self, path: str, instance: ResourceInstance, reason: str) -> None:
        """An event that changes no status."""
        reason = self._redactor.scrub(reason)
        noted = Progress(
            verb=instance.verb, status=instance.status, reason=reason, created_at=0, updated_at=time.time()
        )
        self._emit(noted, instance.stack_id, path, instance.type_name, shown_id(instance))

    def note_failure(self, path: str, instance: ResourceInstance, verb: str, reason: str) -> None:
        """An event for a request that could not be carried out. It changes no status."""
        event = Event(
            time=time.time(),
            stack_id=instance.stack_id,
            path=path,
            type_name=instance.type_name,
            physical_id=shown_id(instance),
            state=f"{verb}_{Status.FAILED}",
            reason=self._storable(reason),
        )
        self._journal.add_event(event)

    def close_dead_owners_work(self) -> None:
        tree = self._tree
        for _, instance in tree.walk(tree.root.id):
            if instance.status is Status.IN_PROGRESS:
                transitions.lose_owner(instance, tree.root.committed_at)
        self.fail_unfinished(OWNER_DIED)

    def fail_unfinished(self, reason: Reason, inside: ResourceInstance | None = None, at: str = "") -> None:
        """Leave nothing in progress, however the work ended: anywhere, or inside one nested stack."""
        tree = self._tree
        for path, instance in reversed(list(tree.walk(inside.physical_id if inside else tree.root.id, at))):
            if instance.status is Status.IN_PROGRESS:
                self.mark(path, instance, instance.verb, Status.FAILED, reason)

    def waiting(self, path: str, reason: str) -> None:
        if self._listener:
            self._listener.waiting(path, self._redactor.scrub(reason))

    def slowed(self, service: str, error: str | None) -> None:
        if self._listener:
            self._listener.slowed(service, error and self._redactor.scrub(error))

    def _set(self, record: Progress, verb: Verb, status: Status, reason: Reason | str) -> None:
        reason = Reason(reason) if isinstance(reason, str) else reason
        # A single word, such as Created, holds no secret and needs no scrubbing.
        if not (reason.message.istitle() and reason.message.isalpha() and status is not Status.FAILED):
            data = {key: self._storable(text) for key, text in reason.data.items()}
            reason = Reason(self._storable(reason.message), reason.code, data)
        record.set_reason(reason)
        record.set_state(verb, status)
        record.updated_at = time.time()

    def _storable(self, text: str) -> str:
        text, half = self._redactor.scrub(text), _LONGEST_REASON // 2
        return text if len(text) <= _LONGEST_REASON else f"{text[:half]} ... {text[-half:]}"

    def _emit(
        self, record: Progress, stack_id: str, path: str, type_name: str, physical_id: str | None
    ) -> None:
        event = Event(
            time=record.updated_at or 0,
            stack_id=stack_id,
            path=path,
            type_name=type_name,
            physical_id=physical_id,
            state=record.state,
            reason=record.reason,
            reason_code=record.reason_code,
            reason_data=record.reason_data,
        )
        self._journal.add_event(event)
        for watcher in self.watchers:
            watcher(event, record)
        if self._listener:
            self._listener.event(event)
