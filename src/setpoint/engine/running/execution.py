"""Runs an operation under a claim, from whatever the stored instances say, and then any rollback."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeAlias

from setpoint.engine.operations.checkpoints import discard_all
from setpoint.engine.planning.candidates import Carried
from setpoint.engine.planning.edited import drop_outdated, require_current, require_way_back
from setpoint.engine.planning.own_names import OwnNames
from setpoint.engine.planning.policies import apply_policies
from setpoint.engine.planning.proposals import Proposal
from setpoint.engine.planning.scope import Scope, root_scope
from setpoint.engine.reading import Setting
from setpoint.engine.running.brake import Brake
from setpoint.engine.running.cleanup import delete_unwanted, fail_stacks_above, run_postponed, settle_groups
from setpoint.engine.running.converge import Converger
from setpoint.engine.running.handback import hand_back, stranded
from setpoint.engine.running.journal import Journal
from setpoint.engine.running.links import drop_kept_links
from setpoint.engine.running.ownership import Message
from setpoint.engine.running.recorder import Listener, Recorder
from setpoint.engine.running.run import Run
from setpoint.engine.running.twins import delete_twins
from setpoint.model.bundle import Bundle
from setpoint.model.records import INTERRUPTED, Operation, Status, Verb
from setpoint.model.steps import Failed
from setpoint.store.claim import Claim
from setpoint.store.errors import StoreError

Work: TypeAlias = Callable[[Run], Awaitable[bool]]

_MOST_ROUNDS = 5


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
        self.recorder = Recorder(setting.tree, setting.redactor, self.journal, listener)
        self.carried = Carried()
        self._brake = Brake()
        self._interrupted: str | None = None
        self._handing_over = self._cleaned_up = False
        self._failures: dict[str, str] = {}
        self._warnings: list[str] = []

    def interrupt(self, reason: str, *, handing_over: bool = False) -> None:
        """Stop in good order, with no rollback, so that the operation can be resumed.

        When `handing_over` to an operation that is sure to follow, the stack stays in progress.
        """
        self._interrupted, self._handing_over = self._interrupted or reason, handing_over
        self._brake.pull(reason)

    def wind_down(self, reason: str) -> None:
        """Let the resources that have begun finish, and begin no other. Something must follow."""
        self._interrupted, self._handing_over = self._interrupted or reason, True
        self._brake.ease(reason)

    @asynccontextmanager
    async def recording(self, *, taking_over: bool = False) -> AsyncIterator[None]:
        """Commit all that is recorded inside, having first closed what a dead owner left in progress."""
        async with self.journal.writing():
            self.recorder.close_dead_owners_work()
            if (root := self.setting.tree.root).status is Status.IN_PROGRESS and not taking_over:
                self.recorder.mark_root(root.verb, Status.FAILED, INTERRUPTED)
            yield

    async def start(self, proposal: Proposal) -> Result:
        self.adopt_goal(proposal.operation, proposal.request.bundle, proposal.vouched_names)
        return await self.finish(await self.reach(proposal.operation))

    def adopt_goal(self, operation: Operation, bundle: Bundle | None, vouched_names: Sequence[str]) -> None:
        root = self.setting.tree.root
        if bundle and operation.revision_id and operation.revision_id != root.revision_id:
            self._claim.add_revision(operation.revision_id, bundle)
        # The user has given this very template again, and seen what it does.
        root.edits = [edit for edit in root.edits if edit["revision"] != operation.revision_id]
        root.vouched_names = sorted({*root.vouched_names, *vouched_names})

    def store_template(self, revision_id: str, bundle: Bundle, description: str) -> None:
        """For a stack that is started by an edit, and so has been asked to reach nothing yet."""
        self._claim.add_revision(revision_id, bundle)
        self.setting.tree.root.revision_id, self.setting.tree.root.description = revision_id, description

    async def cancel(self, *, rollback: bool) -> bool:
        """Close an operation whose owner has stopped."""
        root, operation = self.setting.tree.root, self.setting.tree.operation
        assert operation
        operation.rollback = rollback
        self.recorder.mark_root(root.verb, Status.FAILED, "Cancelled")
        return await self.reach(operation, cancelled=True)

    async def reach(self, operation: Operation, *, cancelled: bool = False) -> bool:
        """Go to the operation's revision, or failing that back. True only if it got there."""
        tree, root = self.setting.tree, self.setting.tree.root
        if operation.verb is Verb.ROLLBACK:
            require_way_back(root)
        elif not cancelled:
            require_current(root, operation.revision_id)
        succeeded = not cancelled and await self._pass(operation)
        # An update of a stack that was never complete has nowhere to go back to.
        undoable = operation.verb is Verb.CREATE or (operation.verb is Verb.UPDATE and root.good_revision_id)
        if not succeeded and operation.rollback and undoable and not (self._interrupted or self._cleaned_up):
            require_way_back(root)
            failed, cause = operation.revision_id, root.reason
            operation.verb, operation.revision_id = Verb.ROLLBACK, root.good_revision_id
            operation.converge = False
            await self._pass(operation, f"Rolled back after: {cause}")
            if root.revision_id is None and tree.members(root.id):
                root.revision_id = failed  # What earlier commands made is kept, and needs its template.
        return succeeded and operation.verb is not Verb.ROLLBACK

    async def finish(self, succeeded: bool) -> Result:
        tree = self.setting.tree
        await self.journal.flush()
        root = tree.root
        needed = {
            root.revision_id,
            root.good_revision_id,
            tree.operation.revision_id if tree.operation else None,
        }
        self._claim.prune(needed, tree.operation.id if tree.operation else None)
        warnings = tuple(dict.fromkeys(self._warnings))
        return Result(root.name, root.state, root.reason, succeeded, self._failures, warnings)

    async def _pass(self, operation: Operation, done: str = "Done") -> bool:
        tree = self.setting.tree
        if operation.verb is not Verb.DELETE:
            tree.root.revision_id = operation.revision_id
        if tree.operation:
            self.journal.drop(tree.operation)
        tree.operation = operation
        self.journal.put(operation)
        if succeeded := await self.act(operation, _reach_revision, done):
            tree.root.good_revision_id = tree.root.revision_id = operation.revision_id
            drop_outdated(tree.root)
            tree.root.deleted_at = time.time() if operation.verb is Verb.DELETE else None
        return succeeded

    async def act(self, operation: Operation, work: Work, done: str = "Done") -> bool:
        """Do the work as the whole stack's. Its end is committed with whatever the caller records next."""
        self.recorder.mark_root(operation.verb, Status.IN_PROGRESS, "Started")
        failure = await self.perform(operation, work)
        went_back = failure is not None or operation.verb is Verb.ROLLBACK
        if went_back and not self._interrupted and stranded(self.setting.tree):
            await self.perform(operation, hand_back)
        if failure is None:
            self.recorder.mark_root(operation.verb, Status.COMPLETE, done)
            return True
        if not self._handing_over:
            self.recorder.mark_root(operation.verb, Status.FAILED, failure)
        return False

    async def perform(self, operation: Operation, work: Work) -> str | None:
        """Do the work, and leave the stack's own status alone. The reason, if it did not succeed."""
        cloud = self.setting.cloud
        run = Run(self.setting, operation, self.journal, self.recorder, self.carried)
        self._brake = run.brake
        if self._interrupted:
            run.brake.pull(self._interrupted)
        listening = asyncio.create_task(self._read_inbox())
        timeout = f"timed out after {operation.timeout_minutes:g} minutes"
        timer = asyncio.get_running_loop().call_later(
            operation.timeout_minutes * 60, run.brake.expire, timeout
        )
        cloud.before_change = run.before_change
        try:
            await self.journal.flush()
            succeeded = await work(run)
        except Exception as error:
            run.fail(run.tree.root.name, None, error)
            succeeded = False
        finally:
            cloud.before_change = None
            listening.cancel()
            timer.cancel()
            run.waiter.close()
            run.mailbox.close()
        self._failures |= run.failures
        self._cleaned_up |= run.cleaning_up
        self._warnings += run.warnings
        if succeeded and not run.failures and not run.brake.eased:
            return None
        self.recorder.fail_unfinished(f"Interrupted: {run.brake.reason or 'other work failed'}")
        return run.why_unfinished()

    async def _read_inbox(self) -> None:
        while True:
            await asyncio.sleep(self.setting.pace.inbox)
            try:
                messages = self._claim.messages()
            except StoreError as error:
                return self.journal.break_off(error)
            for message in messages:
                self.interrupt(
                    "cancelled" if message == Message.CANCEL else "a newer operation has taken over"
                )


async def _reach_revision(run: Run) -> bool:
    tree, revision_id = run.tree, run.operation.revision_id
    await delete_twins(run)
    if revision_id is None:
        run.postponed[""] = lambda patient: delete_unwanted(run, tree.members(tree.root.id), patient=patient)
    elif not await _converge(run, run.setting.store.revision(revision_id)):
        return False
    else:
        if run.postponed:
            run.brake.check_before_starting()
            tree.root.good_revision_id = revision_id  # What is about to be deleted cannot be gone back to.
        settle_groups(run, tree.members(tree.root.id))
    if not (cleaned := await run_postponed(run)):
        fail_stacks_above(run)
    elif run.operation.verb is Verb.DELETE:
        await discard_all(run)  # Last, so that a destroy that fails can still be restored from them.
    await delete_twins(run)
    return cleaned


async def _converge(run: Run, bundle: Bundle) -> bool:
    """A resource that has had to make way may have had its turn already, and then takes another round."""
    scope = root_scope(run.observer, bundle)
    run.tree.root.description = scope.definition.description
    for instance in apply_policies(run.setting, bundle, scope.definition):
        run.journal.put(instance)
    for _ in range(_MOST_ROUNDS):
        run.own_names, run.displaced = OwnNames(scope), False
        if not await Converger(run, scope).converge():
            return False
        if not run.displaced:
            return await drop_kept_links(run)
        scope = Scope(run.observer, scope.definition, scope.identity)
    raise Failed("Its resources keep having to make way for each other.")
