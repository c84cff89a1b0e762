"""One pass of an operation over its stack: what all of its steps share."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from setpoint.engine.observer import Observer
from setpoint.engine.places import with_place
from setpoint.engine.planning.candidates import Carried, Wishes
from setpoint.engine.planning.own_names import OwnNames
from setpoint.engine.reading import Setting
from setpoint.engine.running.brake import Brake, Stopped
from setpoint.engine.running.journal import Journal
from setpoint.engine.running.mailbox import Mailbox
from setpoint.engine.running.recorder import Recorder
from setpoint.engine.running.retries import Retrier
from setpoint.engine.running.waiter import Waiter
from setpoint.model.problems import InvalidInput, SetpointError
from setpoint.model.records import Instance, Operation, Status, Verb

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self, setting: Setting, operation: Operation, journal: Journal, recorder: Recorder, carried: Carried
    ) -> None:
        self.setting, self.operation, self.journal, self.recorder = setting, operation, journal, recorder
        self.tree = setting.tree
        self.brake = Brake()
        self.retrier = Retrier(self.brake, setting.pace)
        self.waiter = Waiter(setting.cloud, setting.pace)
        self.mailbox = Mailbox(setting, journal, self.brake)
        self.observer = Observer(setting, patient=True, in_place=True)
        rolling_back = operation.verb is Verb.ROLLBACK
        self.wishes = Wishes(
            frozenset(operation.replace.values()),
            operation.converge,
            operation.id,
            rolling_back,
            carried,
            operation.timeout_minutes,
            operation.command_id,
        )
        self.failures: dict[str, str] = {}
        self.warnings: list[str] = []
        self.own_names: OwnNames
        """Set by whoever begins to converge."""
        self.unwanted: dict[str, Instance] = {}
        """By id, the instances that are deleted at the end, or sooner if they are in the way."""
        self.postponed: dict[str, Callable[[bool], Awaitable[bool]]] = {}
        """The cleanup of each stack that has reached its template, by its path. It is told if it may wait."""
        self.cleaning_up = False
        """The whole stack has succeeded, and its deletions have begun."""
        self.displaced = False
        """A resource has been deleted to make way for another, and has to be made again."""
        self.making_room = asyncio.Lock()
        self.tree.leaving.clear()

    async def before_change(self) -> None:
        self.brake.check()
        await self.journal.flush()
        self.journal.check_lock()
        self.observer.forget()

    def why_unfinished(self, path: str = "") -> str:
        """The reason to give for a stack, from the first failure inside it."""
        inside = (
            f"{at}: {why}" for at, why in self.failures.items() if not path or at.startswith(f"{path}/")
        )
        return next(inside, f"Interrupted: {self.brake.reason or self.brake.eased}")

    def fail(self, path: str, instance: Instance | None, error: Exception) -> None:
        """Record why a resource did not get there. Its dependants are then left alone."""
        if isinstance(error, Stopped):
            reason = f"Interrupted: {error}"
        elif isinstance(error, InvalidInput):
            reason = "; ".join(map(with_place, error.problems))
        elif isinstance(error, SetpointError):
            reason = str(error)
        else:
            log.debug("%s failed", path, exc_info=error)
            reason = f"Unexpected {type(error).__name__}: {error}"
        if instance and instance.status is Status.IN_PROGRESS:
            self.recorder.mark(path, instance, instance.verb, Status.FAILED, reason)
        if not isinstance(error, Stopped):
            self.failures.setdefault(path, self.setting.redactor.scrub(reason))
            self.mailbox.note_failure(path)
            if self.operation.rollback and not self.wishes.rolling_back and not self.cleaning_up:
                self.brake.pull(f"{path} failed")
