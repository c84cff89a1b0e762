"""One pass of an operation over its stack: what all of its steps share, and how they are recorded."""

import logging
import time
from collections.abc import Awaitable, Callable
from typing import Protocol

from setpoint.engine.brake import Brake, Stopped
from setpoint.engine.candidates import Wishes
from setpoint.engine.journal import Journal
from setpoint.engine.observer import Observer
from setpoint.engine.reading import Setting
from setpoint.engine.retries import Retrier
from setpoint.engine.waiter import Waiter
from setpoint.model.plans import Action
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.records import Event, Instance, Operation, Progress, Status, Verb
from setpoint.model.steps import Failed

log = logging.getLogger(__name__)


class Listener(Protocol):
    def event(self, event: Event) -> None: ...

    def waiting(self, path: str, reason: str) -> None:
        """A resource that is in progress is waiting for something. This is not stored."""


class Recorder:
    """Changes statuses, each together with its event."""

    def __init__(self, setting: Setting, journal: Journal, listener: Listener | None) -> None:
        self._setting, self._journal, self._listener = setting, journal, listener

    def mark(self, path: str, instance: Instance, verb: Verb, status: Status, reason: str) -> None:
        self._set(instance, verb, status, reason)
        self._journal.put(instance)
        if nested := self._setting.tree.nested.get(instance.physical_id or ""):
            self._set(nested, verb, status, reason)
            self._journal.put(nested)
        self._emit(instance, instance.stack_id, path, instance.type_name, instance.physical_id)

    def mark_root(self, verb: Verb, status: Status, reason: str) -> None:
        root = self._setting.tree.root
        self._set(root, verb, status, reason)
        self._emit(root, root.id, "", "OS::Heat::Stack", root.id)

    def fail_unfinished(self, reason: str) -> None:
        """Leave nothing in progress, however the work ended."""
        tree = self._setting.tree
        for path, instance in reversed(list(tree.walk(tree.root.id))):
            if instance.status is Status.IN_PROGRESS:
                self.mark(path, instance, instance.verb, Status.FAILED, reason)

    def waiting(self, path: str, reason: str) -> None:
        if self._listener:
            self._listener.waiting(path, self._setting.redactor.scrub(reason))

    def _set(self, record: Progress, verb: Verb, status: Status, reason: str) -> None:
        # Only failures quote what others wrote.
        record.reason = self._setting.redactor.scrub(reason) if status is Status.FAILED else reason
        record.verb, record.status, record.updated_at = verb, status, time.time()

    def _emit(
        self, record: Progress, stack_id: str, path: str, type_name: str, physical_id: str | None
    ) -> None:
        event = Event(
            time=record.updated_at or 0,
            stack_id=stack_id,
            path=path,
            type_name=type_name,
            physical_id=self._setting.redactor.hide(physical_id),
            state=record.state,
            reason=record.reason,
        )
        self._journal.add_event(event)
        if self._listener:
            self._listener.event(event)


def _with_place(problem: Problem) -> str:
    at = problem.position
    return f"{problem.message} ({at.file.rpartition('/')[2]}, line {at.line})" if at else problem.message


class Run:
    def __init__(self, setting: Setting, operation: Operation, journal: Journal, recorder: Recorder) -> None:
        self.setting, self.operation, self.journal, self.recorder = setting, operation, journal, recorder
        self.tree = setting.tree
        self.brake = Brake()
        self.retrier = Retrier(self.brake, setting.pace)
        self.waiter = Waiter(setting.cloud, setting.pace)
        self.observer = Observer(setting, patient=True)
        rolling_back = operation.verb is Verb.ROLLBACK
        self.wishes = Wishes(
            frozenset(operation.replace.values()), operation.converge, operation.id, rolling_back
        )
        self.failures: dict[str, str] = {}
        self.warnings: list[str] = []
        self.postponed: list[Callable[[], Awaitable[bool]]] = []
        """Deletions in nested stacks that something outside them still blocked."""

    async def before_change(self) -> None:
        self.brake.check()
        await self.journal.flush()
        self.observer.forget()

    def authorise(self, path: str, instance: Instance, action: Action, loses: str | None, why: str) -> None:
        """An operation may always clear up its own failures, and undo its own work."""
        ours = instance.operation_id == self.operation.id and (self.wishes.rolling_back or not instance.made)
        if not ours and not self.operation.approval.allows(path, action, loses is not None):
            losing = f", losing {loses}" if loses else ""
            raise Failed(
                f"Stopped short of a {action} that the approved plan did not have{losing}: {why}. "
                "Run `up` again to see it in the plan."
            )

    def why_unfinished(self, path: str = "") -> str:
        """The reason to give for a stack, from the first failure inside it."""
        inside = (
            f"{at}: {why}" for at, why in self.failures.items() if not path or at.startswith(f"{path}/")
        )
        return next(inside, f"Interrupted: {self.brake.reason}")

    def fail(self, path: str, instance: Instance | None, error: Exception) -> None:
        """Record why a resource did not get there. Its dependants are then left alone."""
        if isinstance(error, Stopped):
            reason = f"Interrupted: {error}"
        elif isinstance(error, InvalidInput):
            reason = "; ".join(map(_with_place, error.problems))
        elif isinstance(error, SetpointError):
            reason = str(error)
        else:
            log.debug("%s failed", path, exc_info=error)
            reason = f"Unexpected {type(error).__name__}: {error}"
        if instance and instance.status is Status.IN_PROGRESS:
            self.recorder.mark(path, instance, instance.verb, Status.FAILED, reason)
        if not isinstance(error, Stopped):
            self.failures.setdefault(path, self.setting.redactor.scrub(reason))
            if self.operation.rollback and not self.wishes.rolling_back:
                self.brake.pull(f"{path} failed")
