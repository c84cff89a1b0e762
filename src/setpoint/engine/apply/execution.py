"""Runs an operation under a claim, from whatever the stored instances say, and then any rollback."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import TypeAlias

from setpoint.engine.apply.goal import reach_revision
from setpoint.engine.apply.handback import hand_back, stranded
from setpoint.engine.apply.run import Run, RunRemoteStack
from setpoint.engine.plan.edited import drop_outdated, require_current, require_way_back
from setpoint.engine.runtime.cancellation import CancellationToken, Parked
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.journal import Journal
from setpoint.engine.runtime.recorder import Listener, Recorder
from setpoint.model.bundle import Bundle
from setpoint.model.operations import Operation
from setpoint.model.reasons import COMPLETED, OWNER_DIED, STARTED, Reason, ReasonCode
from setpoint.model.records import Status, Verb
from setpoint.store.claim import Claim

Work: TypeAlias = Callable[[Run], Awaitable[bool]]


@dataclass(frozen=True)
class Result:
    """How an operation ended. `succeeded` is false after a rollback, however well that went."""

    stack: str
    state: str
    reason: str
    succeeded: bool
    failures: dict[str, str]
    warnings: tuple[str, ...] = ()
    reason_code: ReasonCode | None = None
    begun: bool = True
    """False for one of several stacks that was skipped or refused."""
    only_deletions_failed: bool = False
    """Every resource of the template is in place, and its outputs are final."""


class Execution:
    """All that one owner does to a stack, from its claim to its last commit."""

    def __init__(
        self, engine: EngineContext, claim: Claim, listener: Listener | None, run_remote_stack: RunRemoteStack
    ) -> None:
        self.engine, self._claim, self._run_remote_stack = engine, claim, run_remote_stack
        self.journal = Journal(
            claim, engine.tree, lambda error: self.interrupt(Reason.interrupted(str(error)))
        )
        self.recorder = Recorder(engine.tree, engine.redactor, self.journal, listener)
        self.parkable: Operation | None = None
        """The operation in which to record when to wake, or None if the work may not be parked."""
        self.woken = False
        """Whether the next piece of work continues a parked operation."""
        self.released = False
        """Whether the work was stopped, and stays in the queue for another worker."""
        self._cancellation = CancellationToken()
        self._interrupted: Reason | None = None
        self._handing_over = self._cleaned_up = False
        self._failures: dict[str, str] = {}
        self._warnings: list[str] = []

    def interrupt(self, reason: Reason, *, handing_over: bool = False) -> None:
        """Stop gracefully, with no rollback, so that the operation can be resumed.

        When `handing_over` to an operation that is sure to follow, the stack stays in progress.
        """
        self._interrupted, self._handing_over = self._interrupted or reason, handing_over
        self._cancellation.cancel(reason)

    def drain(self, reason: Reason) -> None:
        """Let the resources that have begun finish, and begin no other. Another operation must follow."""
        self._interrupted, self._handing_over = self._interrupted or reason, True
        self._cancellation.drain(reason)

    @asynccontextmanager
    async def recording(self, *, taking_over: bool = False) -> AsyncIterator[None]:
        """Commit all that is recorded inside, having first closed what a dead owner left in progress."""
        async with self.journal.writing():
            if not self.woken:
                self.recorder.close_dead_owners_work()
            if (root := self.engine.tree.root).status is Status.IN_PROGRESS and not taking_over:
                self.recorder.mark_root(root.verb, Status.FAILED, OWNER_DIED)
            yield

    def store_revision(self, revision_id: str, bundle: Bundle, validated_names: Sequence[str] = ()) -> None:
        root = self.engine.tree.root
        if revision_id != root.revision_id:
            self._claim.add_revision(revision_id, bundle)
        # The user has given this very template again, and seen what it does.
        root.edits = [edit for edit in root.edits if edit["revision"] != revision_id]
        root.validated_names = sorted({*root.validated_names, *validated_names})

    def make_current(self, operation: Operation) -> None:
        """Make this the stack's current operation: the one that a resume or a rollback continues."""
        tree = self.engine.tree
        if tree.operation:
            self.journal.drop(tree.operation)
        tree.operation, operation.current = operation, True
        self.journal.put(operation)

    async def reach(self, operation: Operation) -> bool:
        """Bring the stack to the operation's revision, and roll back if asked to. True only on success."""
        root = self.engine.tree.root
        if operation.verb is Verb.ROLLBACK:
            require_way_back(root)
            await self._go_to_revision(operation)
            return False
        require_current(root, operation.revision_id)
        if not (succeeded := await self._go_to_revision(operation)) and operation.rollback:
            await self.roll_back(operation)
        return succeeded

    async def roll_back(self, operation: Operation) -> None:
        """Roll a create or an update back, unless it was interrupted or there is nothing to go back to."""
        root = self.engine.tree.root
        undoable = operation.verb is Verb.CREATE or (operation.verb is Verb.UPDATE and root.good_revision_id)
        if undoable and self.has_way_back(operation):
            require_way_back(root)
            operation.verb, operation.revision_id = Verb.ROLLBACK, root.good_revision_id
            operation.converge, operation.failure = False, root.reason
            await self._go_to_revision(operation)

    def has_way_back(self, operation: Operation) -> bool:
        """Whether the work has failed by itself, and before its final deletions."""
        return not (self._interrupted or self._cleaned_up or operation.is_deleting)

    async def finish(self, succeeded: bool) -> Result:
        root = self.engine.tree.root
        await self._prune()
        state, reason = root.state, Reason(root.reason, root.reason_code)
        if root.status is Status.IN_PROGRESS and self._interrupted:  # Its status is its successor's by now.
            state, reason = f"{root.verb}_{Status.FAILED}", self._interrupted
        warnings = tuple(dict.fromkeys(self._warnings))
        result = Result(root.name, state, reason.message, succeeded, self._failures, warnings, reason.code)
        operation, failed = self.engine.tree.operation, not (succeeded or self._interrupted)
        if failed and operation and operation.is_deleting and operation.verb in (Verb.CREATE, Verb.UPDATE):
            return replace(result, only_deletions_failed=True)
        return result

    async def _prune(self) -> None:
        """Remove the templates that nothing refers to, once the stored stack no longer does."""
        tree, root = self.engine.tree, self.engine.tree.root
        await self.journal.flush()
        self._claim.prune(
            [root.revision_id, root.good_revision_id, tree.operation.revision_id if tree.operation else None]
        )

    async def _go_to_revision(self, operation: Operation) -> bool:
        tree, root = self.engine.tree, self.engine.tree.root
        needed = (None, root.good_revision_id, operation.revision_id)
        abandons_template = root.revision_id not in needed

        async def work(run: Run) -> bool:
            if abandons_template:  # That of a failed operation may take up the room that this one needs.
                await self._prune()
            return await reach_revision(run)

        # Going back to nothing keeps what earlier commands made, which still needs its template.
        if operation.revision_id:
            root.revision_id = operation.revision_id
        self.make_current(operation)
        done = Reason(f"Rolled back after: {operation.failure}") if operation.failure else COMPLETED
        if operation.held:
            done = Reason("Applied in part: some resources were left out")
            root.partly_applied |= operation.revision_id != root.good_revision_id
        if (succeeded := await self.act(operation, work, done)) and not operation.held:
            root.good_revision_id, root.partly_applied = operation.revision_id, False
            if operation.revision_id or not tree.members(root.id):
                root.revision_id = operation.revision_id
            drop_outdated(root)
            root.deleted_at = time.time() if operation.verb is Verb.DELETE else None
        return succeeded

    async def act(self, operation: Operation, work: Work, done: Reason = COMPLETED) -> bool:
        """Do the work, and set the stack's status. The last one is committed with what is recorded next."""
        if not (self.woken and self.engine.tree.root.state == f"{operation.verb}_{Status.IN_PROGRESS}"):
            self.recorder.mark_root(operation.verb, Status.IN_PROGRESS, STARTED)
        if (failure := await self.attempt(operation, work)) is None:
            self.recorder.mark_root(operation.verb, Status.COMPLETE, done)
            return True
        if not self._handing_over:
            self.recorder.mark_root(operation.verb, Status.FAILED, failure)
        return False

    async def attempt(self, operation: Operation, work: Work) -> Reason | None:
        """Perform the work, and then give old instances back what their failed successors took."""
        failure = await self.perform(operation, work)
        went_back = failure is not None or operation.verb is Verb.ROLLBACK
        if went_back and not self._interrupted and stranded(self.engine.tree):
            await self.perform(operation, hand_back)
        return failure

    async def perform(self, operation: Operation, work: Work) -> Reason | None:
        """Do the work, and leave the stack's own status alone. Returns the reason for a failure.

        Raises `Parked` once the work only waits, if the execution has a `parkable` operation.
        """
        woken, self.woken = self.woken, False
        run = Run(self.engine, operation, self.journal, self.recorder, self._run_remote_stack, woken=woken)
        if not (woken and operation.deadline):
            operation.deadline, operation.batches_done = time.time() + operation.timeout_minutes * 60, {}
        succeeded = await self._within_deadline(run, work)
        self._failures |= {path: reason.message for path, reason in run.failures.items()}
        self._cleaned_up |= run.cleaning_up
        self._warnings += run.warnings
        if not run.failures and not run.cancellation.draining:
            if succeeded:
                return None
            if self.parkable and run.waits.parked and not run.cancellation.reason:
                await self.journal.flush()
                self.parkable.wake_at, self.parkable.signal_count = run.waits.wake_up()
                self.journal.put(operation)
                raise Parked
        self.recorder.fail_unfinished(run.cancellation.reason or Reason.interrupted("other work failed"))
        return run.why_unfinished()

    async def _within_deadline(self, run: Run, work: Work) -> bool:
        cloud, operation, self._cancellation = self.engine.cloud, run.operation, run.cancellation
        assert operation.deadline
        if self._interrupted:
            run.cancellation.cancel(self._interrupted)
        timer = asyncio.get_running_loop().call_later(operation.deadline - time.time(), run.time_out)
        parking = asyncio.create_task(run.waits.park_when_idle()) if self.parkable else None
        cloud.before_change, cloud.patience = run.before_change, run.outages
        try:
            with run.waits.timing_out(operation.deadline):
                await self.journal.flush()
                return await work(run)
        except Exception as error:
            run.fail(run.tree.root.name, None, error)
            return False
        finally:
            cloud.before_change = cloud.patience = None
            timer.cancel()
            if parking:
                parking.cancel()
            run.poller.close()
            run.outages.close()
            run.waits.close()
