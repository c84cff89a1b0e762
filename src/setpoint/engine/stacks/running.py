"""Takes a stack's lock, and runs an approved plan or a stored operation under it."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import replace
from itertools import takewhile

from setpoint.engine.apply.execution import Execution, Result
from setpoint.engine.apply.run import Run
from setpoint.engine.operations.importing.shared_ownership import ChangedInHeat, check_heat
from setpoint.engine.operations.queue import (
    Locking,
    is_deferrable,
    live_queue,
    live_root,
    taking_turn,
)
from setpoint.engine.operations.runner import Runner, give_up
from setpoint.engine.preflight.requests import Proposal, Request, basis_of
from setpoint.engine.runtime.pace import Pace
from setpoint.engine.runtime.recorder import Listener
from setpoint.engine.stacks.editing import StackEditor
from setpoint.engine.stacks.planning import stale_plan
from setpoint.engine.views.saved_plans import fingerprint
from setpoint.model.bundle import Bundle
from setpoint.model.callbacks import CallbackConfig
from setpoint.model.cloud import Cloud
from setpoint.model.operations import Operation, Phase
from setpoint.model.plans import Plan, goes_beyond
from setpoint.model.problems import SetpointError
from setpoint.model.records import Retained, RootStack, Status
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.steps import Failed
from setpoint.model.values import Json
from setpoint.store.claim import Claim
from setpoint.store.locks import Lock
from setpoint.store.store import Store, StoredStack


class StackRunner(StackEditor):
    """It runs one operation at a time: each ties the cloud client to its claim."""

    def __init__(
        self,
        store: Store,
        cloud: Cloud,
        catalog: TypeCatalog,
        pace: Pace,
        listener: Listener | None = None,
        callback_config: CallbackConfig | None = None,
        while_owning: Callable[[], AbstractAsyncContextManager[None]] = nullcontext,
    ) -> None:
        """`while_owning` is entered for as long as a stack's lock is held, to run the callback app."""
        super().__init__(store, cloud, catalog, pace, callback_config)
        self.listener, self._while_owning = listener, while_owning
        self._stop: Callable[[str], None] | None = None
        self._stopped_for = ""

    async def apply(
        self,
        proposal: Proposal,
        confirm: Callable[[Plan], bool] | None = None,
        renew: Callable[[], Awaitable[Request]] | None = None,
    ) -> Result:
        """Carry out an approved plan, once the stack is idle or, if `locking` says so, superseded.

        If the stack has changed since the plan was made, it is planned again, and `confirm` is asked about a
        plan that goes further. With no `confirm`, such a proposal is refused as stale. `renew` makes the
        request again, since it may build on the stored template or on other stacks' outputs.
        """
        request = proposal.request
        _check_not_blocked(proposal.plan)
        submitted = replace(
            proposal.operation, by_command=True, entry=self._own_entry(proposal.operation.entry)
        )
        supersedes = confirm and self.locking.supersede
        async with self._turn(submitted) if supersedes else self._owning(request.stack) as lock:
            root = self.root(request.stack)
            if basis_of(root) != proposal.basis or (request.bundle is None and self._store.consumers(root)):
                if confirm is None:
                    raise stale_plan()
                request = await renew() if renew else request
                proposal = await self._plan_within(root, request, proposal, confirm)
            if proposal.has_edits:
                await self._record_declared(root, lock, request)
                root = self.root(request.stack)
                proposal = replace(proposal, stored_revision_id=root.revision_id)
                proposal = await self._plan_within(root, request, proposal, confirm or (lambda _plan: False))
            ignoring = [Retained(id=uuid.uuid4().hex, physical_id=each) for each in proposal.ignored]
            operation = replace(
                proposal.operation,
                id=submitted.id,
                by_command=True,
                entry=self._own_entry(proposal.operation.entry),
            )
            result = await self.run(root, lock, operation, ignoring, earlier=proposal.stored)
            return await self._catch_up(request.stack, lock, result) or result

    async def _plan_within(
        self, root: RootStack, request: Request, approved: Proposal, confirm: Callable[[Plan], bool]
    ) -> Proposal:
        """Plan again, and ask about a plan that goes further than the approved one."""
        proposal = await self._propose(root, request)
        _check_not_blocked(proposal.plan)
        if self._objection(proposal, approved) and not confirm(proposal.plan):
            raise SetpointError("The stack changed meanwhile, and the new plan was not approved.")
        return proposal

    def _objection(self, later: Proposal, approved: Proposal) -> str | None:
        """Why the approval of one plan does not hold for a later one."""
        if goes_beyond(later.plan, approved.plan):
            return "Its plan now destroys or overwrites more than was approved."
        if later.undoes_update_since(approved) and later.needed and not self.locking.supersede:
            return "It has been updated since the plan was approved, and this would undo that."
        return None

    async def apply_within(self, request: Request, approved: Proposal) -> Result | None:
        """Plan a request, and apply that unless it goes beyond the approved plan. None means no change."""
        proposal = await self.plan(request)
        if objection := self._objection(proposal, approved):
            raise SetpointError(f"{objection} Plan again to see it.")
        _check_not_blocked(proposal.plan)
        return await self.apply(proposal, lambda _plan: False) if proposal.needed else None

    async def apply_exactly(self, earlier: Proposal) -> Result | None:
        """Apply an earlier plan, or refuse it if planning again gives another. None if nothing is to do."""
        proposal = await self._plan_again(earlier.request, fingerprint(earlier))
        return await self.apply(proposal) if proposal.needed else None

    async def run(
        self,
        root: RootStack,
        lock: Lock,
        operation: Operation,
        records: Sequence[Retained] = (),
        *,
        may_park: bool = False,
        earlier: StoredStack | None = None,
    ) -> Result:
        """Run an operation, for a command or a service's worker that holds the stack's lock.

        `records` are stored as it begins, and `earlier` is what its plan read. The operation's `phase` then
        tells whether it has ended.
        """
        execution = self._execution(*self._store.claim(root, lock, earlier))
        try:
            await check_heat(execution.engine, operation)
        except ChangedInHeat as refusal:
            if operation.number and not operation.by_command:
                await give_up(self._store, root, lock, operation, str(refusal))
            raise
        execution.woken, execution.parkable = (
            operation.phase is Phase.WAITING,
            operation if may_park else None,
        )
        runner = Runner(execution, operation)
        self._stop = runner.stop
        if self._stopped_for:
            runner.stop(self._stopped_for)
        try:
            async with execution.recording(taking_over=not operation.by_command):
                for record in records:
                    execution.journal.put(record)
                return await runner.run()
        finally:
            self._stop = None

    def interrupt(self, reason: str, *, and_later: bool = False) -> bool:
        """Stop the operation gracefully, leaving it resumable. False if none has begun.

        With `and_later`, any that begins from now on stops at once.
        """
        self._stopped_for = reason if and_later else self._stopped_for
        if self._stop:
            self._stop(reason)
        return self._stop is not None

    async def _catch_up(self, name: str, lock: Lock, result: Result | None) -> Result | None:
        """Carry out the scaling signals that have been acknowledged, after an operation with this result."""
        while (result is None or result.succeeded) and (root := live_root(self._store, self._key(name))):
            if not (scalings := self._scalings(root)):
                break
            result = await self.run(root, lock, scalings[0])
        return result

    def _scalings(self, root: RootStack) -> list[Operation]:
        """The scalings at the head of the queue. Any other operation there is for its own worker to run."""
        queue = (each for each in live_queue(self._store, root.key) if each.root_id == root.id)
        return list(takewhile(is_deferrable, queue))

    @asynccontextmanager
    async def _turn(self, operation: Operation) -> AsyncIterator[Lock]:
        """The stack's lock, for an operation that supersedes or cancels all that is before it."""

        def on_wait() -> None:
            if self.listener:
                self.listener.waiting("", "the running operation is being stopped")

        async def close(earlier: Operation, lock: Lock) -> None:
            [root] = self._store.roots(id=earlier.root_id)
            if root.deleted_at:
                await give_up(self._store, root, lock, earlier, "The stack has been deleted.")
            else:
                await self._without_listener(self._cloud).run(root, lock, earlier)

        async with (
            taking_turn(self._store, self._pace, operation, close, on_wait) as lock,
            self._while_owning(),
        ):
            yield lock

    @asynccontextmanager
    async def _owning(self, name: str, *, idle: bool = True) -> AsyncIterator[Lock]:
        """Hold the stack's lock for work. With `idle`, it must have no queued or parked operation."""
        async with self._locked(name, idle=idle) as lock, self._while_owning():
            yield lock

    def _claim(self, root: RootStack, lock: Lock) -> Execution:
        return self._execution(*self._store.claim(root, lock))

    def _claim_to_replace(self, root: RootStack, lock: Lock) -> Execution:
        """Claim a stack as an empty one. The first commit takes the place of all that it has stored."""
        # One that is not stored counts as destroyed until then, so that a kill leaves no stack behind.
        unborn = replace(root, deleted_at=time.time(), status=Status.COMPLETE)
        claim, stored_stack = self._store.claim(unborn, lock)
        claim.replace_stack(unborn)
        return self._execution(claim, StoredStack(claim.root, [], [], stored_stack.unconfirmed_creates, None))

    def _execution(self, claim: Claim, stored_stack: StoredStack) -> Execution:
        stored_stack.root.auth_url = self._cloud.login.auth_url
        return Execution(self._engine(stored_stack), claim, self.listener, self._run_remote_stack)

    def _without_listener(self, cloud: Cloud) -> "StackRunner":
        """Another runner with no listener, for work whose events this front door does not show."""
        return StackRunner(
            self._store, cloud, self._catalog, self._pace, callback_config=self._callback_config
        )

    async def _run_remote_stack(
        self, run: Run, cloud: Cloud, name: str, bundle: Bundle | None, minutes: float | None
    ) -> Json:
        """Apply or destroy a root stack in another region or cloud that has no orchestration service."""
        stacks = self._without_listener(cloud)
        stacks._is_remote, stacks.origin = True, f"stack {run.tree.root.name}"
        stacks.locking = Locking(supersede=True)  # As a request to Heat there would.
        if bundle is None and not stacks.exists(name):
            return None
        await run.before_change()
        proposal = await stacks.plan(
            Request(name, bundle, timeout_minutes=minutes or run.operation.timeout_minutes)
        )
        if proposal.needed:
            run.cancellation.check()
            applying = asyncio.ensure_future(stacks.apply(proposal, lambda _plan: True))
            try:
                await run.cancellation.wait(asyncio.shield(applying))
            finally:
                if not applying.done():
                    if not (
                        run.cancellation.reason and stacks.interrupt("the stack that includes it was stopped")
                    ):
                        applying.cancel()
                    await asyncio.wait([applying])
            if not (result := applying.result()).succeeded:
                raise Failed(f"Stack {name} is {result.state}: {result.reason}")
        if bundle is None:
            return None
        outputs = [
            {"output_key": each.name, "output_value": each.value} for each in await stacks.outputs(name)
        ]
        root = stacks.require(name)
        return {"id": root.id, "stack_name": name, "stack_status": root.state, "outputs": outputs}


def _check_not_blocked(plan: Plan) -> None:
    if plan.blockers:
        raise SetpointError(" ".join(plan.blockers))
