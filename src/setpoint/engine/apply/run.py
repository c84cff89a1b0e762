"""The state that all steps share during one run of an operation."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeAlias

from setpoint.engine.plan.candidates import OperationOptions
from setpoint.engine.plan.own_names import OwnNames
from setpoint.engine.plan.unchanged import Unchanged
from setpoint.engine.preflight.future_links import FutureLinks
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.cancellation import CancellationToken, Parked, Stopped
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.journal import Journal
from setpoint.engine.runtime.outages import Outages
from setpoint.engine.runtime.polling import Poller
from setpoint.engine.runtime.recorder import Recorder
from setpoint.engine.runtime.retries import Retrier
from setpoint.engine.runtime.waits import Waits
from setpoint.model.bundle import Bundle
from setpoint.model.cloud import Cloud
from setpoint.model.operations import Operation
from setpoint.model.problems import InvalidInput, SetpointError, with_place
from setpoint.model.reasons import Reason, ReasonCode
from setpoint.model.records import ResourceInstance, Status
from setpoint.model.steps import Failed
from setpoint.model.values import Json

log = logging.getLogger(__name__)


class Run:
    def __init__(
        self,
        engine: EngineContext,
        operation: Operation,
        journal: Journal,
        recorder: Recorder,
        run_remote_stack: "RunRemoteStack",
        *,
        woken: bool,
    ) -> None:
        self.run_remote_stack = partial(run_remote_stack, self)
        self.woken = woken
        """Whether this run continues a parked operation, whose work is still in progress."""
        self.engine, self.operation, self.journal, self.recorder = engine, operation, journal, recorder
        self.tree = engine.tree
        self.cancellation = CancellationToken()
        self.retrier = Retrier(self.cancellation, engine.pace)
        self.poller = Poller(engine.cloud, engine.pace)
        self.outages = Outages(self.cancellation, self.poller, engine.pace, recorder.slowed)
        self.waits = Waits(engine, journal, self.cancellation, self.retrier)
        self.observer = Observer(engine, awaits_lost_creates=True, in_place=True)
        self.options = OperationOptions.of(operation)
        self.unchanged = Unchanged(self.observer, self.options)
        self.failures: dict[str, Reason] = {}
        """The reason for each failure, by path."""
        self.warnings: list[str] = []
        self.own_names: OwnNames
        """Set by whoever begins to converge."""
        self.unwanted: dict[str, ResourceInstance] = {}
        """By id, the instances that are deleted at the end, or sooner if they are in the way."""
        self.postponed: dict[str, Callable[[bool], Awaitable[bool]]] = {}
        """By path, the cleanup of each stack that has converged. Its argument is `retry_blocked`."""
        self.first_of_kind: dict[str, str] = {}
        """By kind, the id of the first instance that asked."""
        self.cleaning_up = False
        """Whether the whole stack has succeeded, and its deletions have begun."""
        self.displaced = False
        """Whether a resource was deleted to make way for another, and has to be made again."""
        self.future_links = FutureLinks(self.tree.root.revision_id)
        self.making_room = asyncio.Lock()
        self.tree.leaving.clear()

    async def before_change(self) -> None:
        self.cancellation.check()
        await self.journal.flush()
        self.journal.check_lock()
        self.observer.forget()

    def time_out(self) -> None:
        causes = "".join(f". {self.engine.redactor.scrub(each)}" for each in self.outages.errors[:1])
        self.cancellation.expire(f"timed out after {self.operation.timeout_minutes:g} minutes{causes}")

    @property
    def is_stopping(self) -> bool:
        return bool(self.cancellation.reason or self.cancellation.draining or self.waits.parked)

    def check_not_stopped(self) -> None:
        """Raise `Stopped` or `Parked` if unfinished work is due to a cancellation or to parking."""
        self.cancellation.check()
        if self.waits.parked and not self.failures:
            raise Parked

    def why_unfinished(self, path: str = "") -> Reason:
        """The reason to give for a stack, from the first failure inside it."""
        for at, why in self.failures.items():
            if not path or at.startswith(f"{path}/"):
                return Reason(f"{at}: {why.message}", ReasonCode.RESOURCE_FAILED, {"path": at, **why.data})
        return (
            self.cancellation.reason or self.cancellation.draining or Reason.interrupted("other work failed")
        )

    def fail_stack(self, path: str, instance: ResourceInstance) -> None:
        """Mark a nested stack as failed, unless its members are only parked."""
        if self.failures or not self.waits.parked:
            self.recorder.mark(path, instance, instance.verb, Status.FAILED, self.why_unfinished(path))

    def fail(self, path: str, instance: ResourceInstance | None, error: Exception) -> None:
        """Record a resource's failure. Its dependants are then left alone."""
        if isinstance(error, Parked):
            return
        reason = error.reason if isinstance(error, Stopped) else self._reason_for(path, error)
        if instance and instance.status is Status.IN_PROGRESS:
            self.recorder.mark(
                path, instance, instance.verb, Status.FAILED, Reason(reason.message, reason.code)
            )
        if not isinstance(error, Stopped):
            self.failures.setdefault(path, reason)
            self.waits.note_failure(path)
            if self.operation.rollback and not self.options.rolling_back and not self.cleaning_up:
                self.cancellation.cancel(Reason.interrupted(f"{path} failed"))

    def _reason_for(self, path: str, error: Exception) -> Reason:
        if isinstance(error, InvalidInput):
            message = "; ".join(map(with_place, error.problems))
        elif isinstance(error, SetpointError):
            message = str(error)
        else:
            log.debug("%s failed", path, exc_info=error)
            message = f"Unexpected {type(error).__name__}: {error}"
        message, kind = self.engine.redactor.scrub(message), error.kind if isinstance(error, Failed) else ""
        return Reason(f"{kind}: {message}" if kind else message, data={"type": kind, "message": message})


RunRemoteStack: TypeAlias = Callable[[Run, Cloud, str, Bundle | None, float | None], Awaitable[Json]]
"""Brings a root stack of another cloud to a bundle, or destroys it. It needs the whole engine."""
