"""Runs a stored operation to its end. Starting, resuming and taking over are all this one path."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from setpoint.engine.brake import Brake
from setpoint.engine.converge import Converger
from setpoint.engine.journal import Journal
from setpoint.engine.ownership import Message
from setpoint.engine.proposals import Proposal
from setpoint.engine.reading import Setting
from setpoint.engine.run import Listener, Recorder, Run
from setpoint.engine.scope import root_scope
from setpoint.engine.sweep import sweep
from setpoint.engine.twins import delete_twins
from setpoint.model.records import INTERRUPTED, Operation, Status, Verb
from setpoint.store.claim import Claim
from setpoint.store.errors import StoreError


@dataclass(frozen=True)
class Result:
    """`succeeded` is false after a rollback, however well that went."""

    stack: str
    state: str
    reason: str
    succeeded: bool
    failures: dict[str, str]
    warnings: tuple[str, ...] = ()


class Execution:
    def __init__(self, setting: Setting, claim: Claim, listener: Listener | None) -> None:
        self.setting, self._claim = setting, claim
        self.journal = Journal(claim, lambda error: self.interrupt(str(error)))
        self.recorder = Recorder(setting, self.journal, listener)
        self._brake = Brake()
        self._interrupted: str | None = None

    def interrupt(self, reason: str) -> None:
        """Stop in good order, with no rollback, so that the operation can be resumed."""
        self._interrupted = self._interrupted or reason
        self._brake.pull(reason)

    @asynccontextmanager
    async def recording(self) -> AsyncIterator[None]:
        """Commit all that is recorded inside, having first closed what a dead owner left in progress."""
        async with self.journal.writing():
            self._close_dead_owners_work()
            yield

    def _close_dead_owners_work(self) -> None:
        tree = self.setting.tree
        if tree.root.status is not Status.IN_PROGRESS:
            return
        for _, instance in tree.walk(tree.root.id):
            if instance.status is Status.IN_PROGRESS:
                # Its request may have waited for its turn until the owner's last commit.
                instance.unanswered = dict.fromkeys(instance.unanswered, tree.root.committed_at)
        self.recorder.fail_unfinished(INTERRUPTED)
        self.recorder.mark_root(tree.root.verb, Status.FAILED, INTERRUPTED)

    async def start(self, proposal: Proposal) -> Result:
        root, operation, bundle = self.setting.tree.root, proposal.operation, proposal.request.bundle
        if bundle and operation.revision_id and operation.revision_id != root.revision_id:
            self._claim.add_revision(operation.revision_id, bundle)
        root.vouched_names = sorted({*root.vouched_names, *proposal.vouched_names})
        return await self.execute(operation)

    async def cancel(self, *, rollback: bool) -> Result:
        """Close an operation whose owner has stopped. One that was started with a rollback gets it."""
        root, operation = self.setting.tree.root, self.setting.tree.operation
        assert operation
        operation.rollback |= rollback
        self.recorder.mark_root(root.verb, Status.FAILED, "Cancelled")
        return await self.execute(operation, cancelled=True)

    async def execute(self, operation: Operation, *, cancelled: bool = False) -> Result:
        root, failures, warnings = self.setting.tree.root, dict[str, str](), list[str]()
        succeeded = not cancelled and await self._pass(operation, failures, warnings)
        undoable = operation.rollback and operation.verb in (Verb.CREATE, Verb.UPDATE)
        if not succeeded and undoable and not self._interrupted:
            operation.verb, operation.revision_id = Verb.ROLLBACK, root.good_revision_id
            operation.converge, cause = False, root.reason
            await self._pass(operation, failures, warnings, f"Rolled back after: {cause}")
        await self.journal.flush()
        instances = (instance for _, instance in self.setting.tree.walk(root.id))
        needed = {root.revision_id, root.good_revision_id, *(instance.revision_id for instance in instances)}
        self._claim.prune(needed, operation.id)
        succeeded = succeeded and operation.verb is not Verb.ROLLBACK
        return Result(root.name, root.state, root.reason, succeeded, failures, tuple(dict.fromkeys(warnings)))

    async def _pass(
        self, operation: Operation, failures: dict[str, str], warnings: list[str], done: str | None = None
    ) -> bool:
        root, cloud = self.setting.tree.root, self.setting.cloud
        run = Run(self.setting, operation, self.journal, self.recorder)
        self._brake = run.brake
        if self._interrupted:
            run.brake.pull(self._interrupted)
        if operation.verb is not Verb.DELETE:
            root.revision_id = operation.revision_id
        self.journal.put(operation)
        self.recorder.mark_root(operation.verb, Status.IN_PROGRESS, "Started")

        listening = asyncio.create_task(self._read_inbox())
        timeout = f"timed out after {operation.timeout_minutes:g} minutes"
        timer = asyncio.get_running_loop().call_later(operation.timeout_minutes * 60, run.brake.pull, timeout)
        cloud.before_change = run.before_change
        try:
            succeeded = await self._reach_revision(run)
        except Exception as error:
            run.fail(root.name, None, error)
            succeeded = False
        finally:
            cloud.before_change = None
            listening.cancel()
            timer.cancel()
            run.waiter.close()

        failures |= run.failures
        warnings += run.warnings
        if succeeded:
            root.good_revision_id = root.revision_id = operation.revision_id
            root.deleted_at = time.time() if operation.verb is Verb.DELETE else None
            self.recorder.mark_root(operation.verb, Status.COMPLETE, done or "Done")
        else:
            self.recorder.fail_unfinished(f"Interrupted: {run.brake.reason or 'other work failed'}")
            self.recorder.mark_root(operation.verb, Status.FAILED, run.why_unfinished())
        return succeeded

    async def _reach_revision(self, run: Run) -> bool:
        tree = run.tree
        await self.journal.flush()
        await delete_twins(run)
        if run.operation.revision_id is None:
            run.postponed.append(lambda: sweep(run, "", tree.members(tree.root.id)))
        else:
            scope = root_scope(run.observer, self.setting.store.revision(run.operation.revision_id))
            tree.root.description = scope.definition.description
            if not await Converger(run, scope).converge():
                return False
        cleaned = await asyncio.gather(*(clean_up() for clean_up in run.postponed))
        await delete_twins(run)
        return all(cleaned) and not run.failures

    async def _read_inbox(self) -> None:
        while True:
            await asyncio.sleep(self.setting.pace.inbox)
            try:
                messages = self._claim.messages()
            except StoreError as error:
                return self.interrupt(str(error))
            for message in messages:
                self.interrupt(
                    "cancelled" if message == Message.CANCEL else "a newer operation has taken over"
                )
