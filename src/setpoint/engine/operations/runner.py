"""Runs one stored operation under its stack's claim, whichever front door submitted it."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from setpoint.engine.apply.execution import Execution, Result
from setpoint.engine.operations import (
    abandon,
    act,
    apply,
    cancel,
    check,
    delete,
    delete_snapshot,
    mark_unhealthy,
    resume,
    scale,
    suspend,
    take_snapshot,
    update_nested,
)
from setpoint.engine.operations.event_sinks import posting_events
from setpoint.engine.operations.notifications import Notifier
from setpoint.engine.operations.queue import is_orphan
from setpoint.engine.operations.trusts import release_all, release_trust
from setpoint.engine.runtime import history
from setpoint.engine.runtime.cancellation import Parked
from setpoint.engine.runtime.journal import Journal
from setpoint.engine.runtime.recorder import Recorder
from setpoint.engine.state.redaction import Redactor
from setpoint.engine.state.tree import Tree
from setpoint.model import operations
from setpoint.model.operations import (
    Apply,
    Cancel,
    DeleteSnapshot,
    Operation,
    Phase,
    TakeSnapshot,
    UpdateNested,
)
from setpoint.model.reasons import OWNER_DIED, SUPERSEDED, Reason
from setpoint.model.records import RootStack, Status, Verb
from setpoint.store.errors import StoreError
from setpoint.store.locks import Lock
from setpoint.store.store import Store

ACTIONS: dict[type, Callable[[Execution, Operation, Any], Awaitable[bool]]] = {
    operations.Abandon: abandon.run,
    operations.Act: act.run,
    operations.Apply: apply.run,
    operations.Cancel: cancel.run,
    operations.Check: check.run,
    operations.Delete: delete.run,
    operations.DeleteSnapshot: delete_snapshot.run,
    operations.MarkUnhealthy: mark_unhealthy.run,
    operations.Resume: resume.run,
    operations.Scale: scale.run,
    operations.Suspend: suspend.run,
    operations.TakeSnapshot: take_snapshot.run,
    operations.UpdateNested: update_nested.run,
}


class Runner:
    def __init__(self, execution: Execution, operation: Operation) -> None:
        self._execution, self._operation = execution, operation
        self._engine, self._journal = execution.engine, execution.journal
        self._tree = execution.engine.tree
        self._is_followed = False
        if operation.by_command:
            operation.user_id = self._engine.cloud.login.user_id
        if (store := self._engine.store).outbox.is_open():
            notifier = Notifier(store, self._engine.catalog, self._tree, self._journal, operation)
            execution.recorder.watchers.append(notifier)

    def stop(self, why: str) -> None:
        """Stop gracefully. A command's operation ends, and any other stays queued for the next worker."""
        self._execution.released = not self._operation.by_command
        self._execution.interrupt(Reason.interrupted(why), handing_over=self._execution.released)

    async def run(self) -> Result:
        async with posting_events(self._execution, self._operation) as warnings:
            result = await self._run()
        return replace(result, warnings=(*result.warnings, *warnings))

    async def _run(self) -> Result:
        execution, operation, root = self._execution, self._operation, self._tree.root
        self._begin()
        self._check_queue()
        watching = asyncio.create_task(self._watch_queue())
        try:
            is_moot = operation.target and not self._tree.at(operation.target)  # An earlier one removed it.
            work = ACTIONS[type(operation.action)]
            succeeded = bool(is_moot) or await work(execution, operation, operation.action)
        except Parked:
            return await self._leave_queued(Phase.WAITING)
        finally:
            watching.cancel()
        if execution.released and not succeeded:
            return await self._leave_queued(Phase.QUEUED)
        # No await comes between the stack's last status and this, so they are committed together.
        operation.succeeded = succeeded
        _end(self._journal, operation)
        if root.status is Status.IN_PROGRESS and not self._is_followed:
            execution.recorder.mark_root(root.verb, Status.FAILED, OWNER_DIED)
        has_own_status = not operation.target and root.status is not Status.IN_PROGRESS
        ending = Status.COMPLETE if succeeded else Status.FAILED
        for holder in self._tree.at(operation.target)[:1] if operation.verb is Verb.ROLLBACK else ():
            ending = holder.status
        self._record(root.state if has_own_status else f"{operation.verb}_{ending}")
        if root.deleted_at:
            release_all(
                self._engine, self._journal, abandoned=isinstance(operation.action, operations.Abandon)
            )
        return await execution.finish(succeeded)

    def _begin(self) -> None:
        operation, tree, store = self._operation, self._tree, self._engine.store
        if tree.operation and tree.operation.id == operation.id:
            tree.operation = operation
        for other in store.operations.queue(operation.stack_key):
            if other.id != operation.id and is_orphan(store, other):
                _end(self._journal, tree.operation if tree.operation and other.current else other)
        operation.root_id, operation.phase, operation.starts = (
            tree.root.id,
            Phase.RUNNING,
            operation.starts + 1,
        )
        operation.wake_at = operation.signal_count = None
        # The root has a status of its own by the first commit. A target gets one only after that.
        operation.pending_status = operation.pending_status if operation.target else None
        operation.entry.action = operation.title
        operation.entry.revision_id = operation.entry.revision_id or operation.revision_id
        self._record(f"{operation.verb}_{Status.IN_PROGRESS}")
        self._journal.put(operation)

    def _record(self, status: str) -> None:
        if self._operation.action.in_history:
            history.record(self._engine, self._journal, self._operation.entry, status)

    async def _leave_queued(self, phase: Phase) -> Result:
        self._operation.phase = phase
        self._operation.starts -= 1
        self._journal.put(self._operation)
        return await self._execution.finish(False)

    async def _watch_queue(self) -> None:
        while True:
            await asyncio.sleep(self._engine.pace.store_poll)
            try:
                self._check_queue()
            except StoreError as error:
                return self._journal.break_off(error)

    def _check_queue(self) -> None:
        """Stop for the operations that were submitted to supersede or cancel this one."""
        store, execution = self._engine.store, self._execution
        later = [
            each for each in store.operations.interrupting(self._operation) if not is_orphan(store, each)
        ]
        # A command may yet be killed, or its new plan refused.
        self._is_followed |= any(not (each.by_command or each.target) for each in later)
        for each in later:
            if not _gives_way(self._operation, each):
                continue
            reason = Reason.interrupted("cancelled") if isinstance(each.action, Cancel) else SUPERSEDED
            if isinstance(each.action, Cancel) and each.action.drain:
                execution.drain(reason)
            else:
                execution.interrupt(reason, handing_over=self._is_followed or execution.released)


def _gives_way(running: Operation, later: Operation) -> bool:
    if later.target:
        return running.target == later.target and isinstance(running.action, UpdateNested | Cancel)
    if isinstance(running.action, TakeSnapshot):  # An update may delete the very data that it is to save.
        return not isinstance(later.action, Apply)
    return not isinstance(running.action, DeleteSnapshot)  # Nothing that follows would finish that.


def _end(journal: Journal, operation: Operation) -> None:
    operation.phase, operation.pending_status = Phase.ENDED, None
    release_trust(journal, operation.trust)
    if operation.current:
        operation.trust = None
        if isinstance(operation.action, Apply):
            operation.action.bundle = None
        journal.put(operation)
    else:
        journal.drop(operation)


async def give_up(
    store: Store, root: RootStack, lock: Lock, operation: Operation, reason: Reason | str
) -> None:
    """End an operation that cannot be run, such as for want of a login."""
    claim, stored_stack = store.claim(root, lock)
    journal = Journal(claim, tree := Tree(stored_stack), lambda _error: None)
    recorder = Recorder(tree, Redactor(), journal, None)
    if store.outbox.is_open():
        recorder.watchers.append(Notifier(store, None, tree, journal, operation))
    async with journal.writing():
        recorder.close_dead_owners_work()
        pending = operation.pending_status
        _end(journal, operation)
        if root.deleted_at:
            return
        if pending and not operation.target:
            recorder.mark_root(Verb(pending.partition("_")[0]), Status.FAILED, reason)
        elif isinstance(operation.action, UpdateNested) and (holders := tree.at(operation.target)):
            recorder.mark(operation.target, holders[0], operation.verb, Status.FAILED, reason)
        elif tree.root.status is Status.IN_PROGRESS:
            recorder.mark_root(tree.root.verb, Status.FAILED, reason)
        elif isinstance(reason, str) and operation.target and (instances := tree.at(operation.target)):
            is_signal = isinstance(operation.action, operations.Scale | operations.Act)
            verb = "SIGNAL" if is_signal else operation.verb
            recorder.note_failure(operation.target, instances[0], verb, reason)
