"""Carries out one order under the claim. Any owner may begin it again, and carries on where it stood."""

import asyncio
import time
from dataclasses import asdict
from functools import partial

from setpoint.engine.operations import actions, checkpoints
from setpoint.engine.operations.orders import ACTION_VERBS, Terms
from setpoint.engine.operations.scaling import Resizing, scale
from setpoint.engine.planning.candidates import Carried
from setpoint.engine.redaction import Redactor
from setpoint.engine.running.execution import Execution, Result
from setpoint.engine.running.journal import Journal
from setpoint.engine.running.links import retain_links
from setpoint.engine.running.recorder import Recorder
from setpoint.engine.running.sweep import let_go, sweep
from setpoint.engine.tree import Tree
from setpoint.model.bundle import Bundle
from setpoint.model.groups import NoAdjustment
from setpoint.model.orders import Checkpoint, Deed, Delegation, Order
from setpoint.model.plans import Approval
from setpoint.model.records import INTERRUPTED, Operation, RootStack, Status, Verb
from setpoint.store.errors import StoreError
from setpoint.store.locks import Lock
from setpoint.store.store import Store

_USUAL_MINUTES = 60
_ACTIONS = {Deed.SUSPEND: actions.SUSPEND, Deed.RESUME: actions.RESUME, Deed.CHECK: actions.CHECK}


class Fulfilment:
    def __init__(self, execution: Execution, order: Order) -> None:
        self._execution, self._order = execution, order
        self._setting, self._journal = execution.setting, execution.journal
        self._tree, self._root = execution.setting.tree, execution.setting.tree.root
        self._put_off = self._followed = False

    def put_off(self, reason: str) -> None:
        """Stop in good order, and leave the order for another owner."""
        self._put_off = True
        self._execution.interrupt(reason, handing_over=True)

    async def run(self) -> Result:
        order, root = self._order, self._root
        order.starts += 1
        # The root has a status of its own by the first commit. A target gets one only after that.
        if not order.target:
            order.shown = None
        self._journal.put(order)
        self._heed_later_orders()
        watching = asyncio.create_task(self._keep_heeding())
        try:
            succeeded = await self._carry_out()
        finally:
            watching.cancel()
        # No await comes between the stack's last status and this, so they are committed together.
        if succeeded or not self._put_off:
            self._journal.drop(order)
            if root.status is Status.IN_PROGRESS and not self._followed:
                self._execution.recorder.mark_root(root.verb, Status.FAILED, INTERRUPTED)
        else:
            order.starts -= 1
            self._journal.put(order)
        if root.deleted_at:
            self._journal.drop(Delegation(id=root.id, grant=None))
        return await self._execution.finish(succeeded)

    async def _keep_heeding(self) -> None:
        while True:
            await asyncio.sleep(self._setting.pace.inbox)
            try:
                self._heed_later_orders()
            except StoreError as error:
                return self._journal.break_off(error)

    def _heed_later_orders(self) -> None:
        for later in self._setting.store.orders.of(self._root.key, after=self._order.number or 0):
            if not later.supersedes and later.deed is not Deed.CANCEL:
                continue
            self._followed = True
            if self._order.deed is Deed.DISCARD:
                break  # It is quick, and nothing that follows would finish it.
            if later.supersedes:
                self._execution.interrupt("a newer operation has taken over", handing_over=True)
            elif later.details["rollback"]:
                self._execution.interrupt("cancelled", handing_over=True)
            else:
                self._execution.wind_down("cancelled")

    async def _carry_out(self) -> bool:
        order = self._order
        if order.target and not self._tree.at(order.target):
            return True  # An earlier order has removed it.
        match order.deed:
            case Deed.CHANGE:
                return await self._change()
            case Deed.DELETE:
                return await self._delete()
            case Deed.ABANDON:
                return self._abandon()
            case Deed.CANCEL:
                return await self._cancel()
            case Deed.SUSPEND | Deed.RESUME | Deed.CHECK:
                return await self._act(_ACTIONS[order.deed])
            case Deed.CHECKPOINT:
                return await self._checkpoint()
            case Deed.DISCARD:
                return await self._discard()
            case Deed.MARK:
                return self._mark(**order.details)
            case Deed.SCALE:
                return await self._scale()

    def _operation(self, verb: Verb, revision_id: str | None = None) -> Operation:
        if self._tree.operation and self._tree.operation.id == self._order.id:
            return self._tree.operation
        return Operation(
            id=self._order.id,
            verb=verb,
            revision_id=revision_id,
            approval=Approval.of_everything(),
            command_id=self._order.id,
            unattended=True,
            timeout_minutes=self._root.timeout_minutes or _USUAL_MINUTES,
            created_at=time.time(),
        )

    async def _change(self) -> bool:
        order, details = self._order, self._order.details
        terms = Terms(**details["terms"])
        terms.note_on(self._root)
        if order.grant:
            self._journal.put(Delegation(id=self._root.id, grant=order.grant))
        operation = self._operation(Verb(details["verb"]), details["revision_id"])
        if operation is not self._tree.operation:
            operation.rollback, operation.converge = terms.rollback, terms.converge
            self._execution.adopt_goal(operation, Bundle(**details["bundle"]), details["vouched_names"])
        self._execution.carried = Carried(**details["carried"])
        return await self._execution.reach(operation)

    async def _delete(self) -> bool:
        operation, target = self._operation(Verb.DELETE), self._order.target
        if not target:
            return await self._execution.reach(operation)
        work = partial(sweep, doomed=self._tree.at(target))
        return await self._execution.perform(operation, work) is None

    def _abandon(self) -> bool:
        for instance in self._tree.members(self._root.id):
            retain_links(self._execution.setting, self._journal, instance)
            let_go(self._tree, self._journal, instance)
        for checkpoint in self._setting.store.orders.checkpoints(self._root.id):
            self._journal.drop(checkpoint)
        self._root.revision_id = self._root.good_revision_id = None
        self._root.deleted_at = time.time()
        self._execution.recorder.mark_root(Verb.DELETE, Status.COMPLETE, "Abandoned: its resources stay")
        return True

    async def _cancel(self) -> bool:
        operation = self._tree.operation
        if operation is None or self._root.status is Status.COMPLETE:
            return True  # It ended first.
        if operation.verb is Verb.ROLLBACK:
            return await self._execution.reach(operation)
        return await self._execution.cancel(rollback=self._order.details["rollback"])

    async def _act(self, action: actions.StackAction) -> bool:
        operation, target = self._operation(ACTION_VERBS[self._order.deed]), self._order.target
        if not target:
            return await self._execution.act(operation, partial(action.on_stack, stack_id=self._root.id))
        work = partial(action.on_instance, path=target, instance=self._tree.at(target)[0])
        return await self._execution.perform(operation, work) is None

    def _stored_checkpoint(self) -> Checkpoint | None:
        stored = self._setting.store.orders.checkpoints(self._root.id)
        return next((each for each in stored if each.id == self._order.details["id"]), None)

    async def _checkpoint(self) -> bool:
        if self._root.revision_id is None:
            return True
        checkpoint = self._stored_checkpoint() or Checkpoint(
            **self._order.details,
            created_at=self._order.created_at,
            bundle=asdict(self._setting.store.revision(self._root.revision_id)),
        )
        work = partial(checkpoints.take, checkpoint=checkpoint)
        succeeded = await self._execution.act(self._operation(Verb.SNAPSHOT), work)
        if succeeded or not self._put_off:
            checkpoint.status = Status.COMPLETE if succeeded else Status.FAILED
            checkpoint.reason = INTERRUPTED if self._root.status is Status.IN_PROGRESS else self._root.reason
        self._journal.put(checkpoint)
        return succeeded

    async def _discard(self) -> bool:
        if (checkpoint := self._stored_checkpoint()) is None:
            return True
        work = partial(checkpoints.discard, checkpoint=checkpoint)
        if failure := await self._execution.perform(self._operation(Verb.DELETE), work):
            checkpoint.status, checkpoint.reason = Status.FAILED, failure
            self._journal.put(checkpoint)
        return failure is None

    async def _scale(self) -> bool:
        order, execution = self._order, self._execution
        try:
            resizing = Resizing.begin(self._setting, order)
        except NoAdjustment as why:
            execution.recorder.note(order.target, self._tree.at(order.target)[0], f"No scaling: {why}")
            return True
        self._journal.put(resizing.group)
        operation = self._operation(Verb.UPDATE, resizing.revision_id)
        return await execution.perform(operation, partial(scale, resizing=resizing)) is None

    def _mark(self, unhealthy: bool, reason: str) -> bool:
        path = self._order.target
        instance = self._tree.at(path)[0]
        if unhealthy or (instance.verb, instance.status) == (Verb.CHECK, Status.FAILED):
            instance.unhealthy = unhealthy
            status = Status.FAILED if unhealthy else Status.COMPLETE
            self._execution.recorder.mark(path, instance, Verb.CHECK, status, reason)
        return True


async def give_up(store: Store, root: RootStack, lock: Lock, order: Order, reason: str) -> None:
    """End an order that cannot be begun, such as for want of a login."""
    claim, snapshot = store.claim(root, lock)
    journal, tree = Journal(claim, lambda _error: None), Tree(snapshot)
    recorder = Recorder(tree, Redactor(), journal, None)
    async with journal.writing():
        recorder.close_dead_owners_work()
        journal.drop(order)
        if root.deleted_at:
            return
        if order.shown and not order.target:
            recorder.mark_root(Verb(order.shown.partition("_")[0]), Status.FAILED, reason)
        elif tree.root.status is Status.IN_PROGRESS:
            recorder.mark_root(tree.root.verb, Status.FAILED, reason)
        elif order.target and (instances := tree.at(order.target)):
            recorder.note(order.target, instances[0], reason)
