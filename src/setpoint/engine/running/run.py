"""One pass of an operation over its stack: what all of its steps share."""

import logging
from collections.abc import Awaitable, Callable

from setpoint.engine.observer import Observer
from setpoint.engine.planning.candidates import Carried, Wishes
from setpoint.engine.reading import Setting
from setpoint.engine.running.brake import Brake, Stopped
from setpoint.engine.running.journal import Journal
from setpoint.engine.running.mailbox import Mailbox
from setpoint.engine.running.recorder import Recorder
from setpoint.engine.running.retries import Retrier
from setpoint.engine.running.waiter import Waiter
from setpoint.model.plans import Action
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.records import Instance, Operation, Status, Verb
from setpoint.model.steps import Failed

log = logging.getLogger(__name__)


def _with_place(problem: Problem) -> str:
    at = problem.position
    return f"{problem.message} ({at.file.rpartition('/')[2]}, line {at.line})" if at else problem.message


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
        self.observer = Observer(setting, patient=True)
        rolling_back = operation.verb is Verb.ROLLBACK
        self.wishes = Wishes(
            frozenset(operation.replace.values()),
            operation.converge,
            operation.id,
            rolling_back,
            carried,
            operation.timeout_minutes,
        )
        self.failures: dict[str, str] = {}
        self.warnings: list[str] = []
        self.postponed: list[Callable[[], Awaitable[bool]]] = []
        """Deletions in nested stacks that something outside them still blocked."""

    async def before_change(self) -> None:
        self.brake.check()
        await self.journal.flush()
        self.journal.check_lock()
        self.observer.forget()

    def authorise(self, path: str, instance: Instance, action: Action, loses: str | None, why: str) -> None:
        """An operation may always clear up its own failures, and undo its own work."""
        ours = instance.operation_id == self.operation.id and (self.wishes.rolling_back or not instance.made)
        # Rolling back a deployment or a wait that failed takes a new one, and costs the cloud nothing.
        ours |= self.wishes.rolling_back and self.setting.type_of(instance).local and loses is None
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
        return next(inside, f"Interrupted: {self.brake.reason or self.brake.eased}")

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
            self.mailbox.note_failure(path)
            if self.operation.rollback and not self.wishes.rolling_back:
                self.brake.pull(f"{path} failed")
