"""The engine's entry point: all that can be done to the stacks of one project."""

import asyncio
import time
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from setpoint.engine.apply.execution import Execution, Result
from setpoint.engine.apply.run import Run
from setpoint.engine.guests.signals import SignalTarget, listening
from setpoint.engine.operations import cancel, restore
from setpoint.engine.operations.edits import Edit
from setpoint.engine.operations.importing.heat import find_stack, has_changed
from setpoint.engine.operations.importing.inputs import Source, read_source
from setpoint.engine.operations.importing.proposal import Import, check_room, propose_import
from setpoint.engine.operations.queue import (
    StackBusy,
    if_free,
    is_deferrable,
    live_queue,
    live_root,
    taking_turn,
)
from setpoint.engine.operations.runner import Runner, give_up
from setpoint.engine.operations.scale import preview
from setpoint.engine.other_clouds import is_other_cloud
from setpoint.engine.preflight import leftovers
from setpoint.engine.preflight.proposals import Proposal, Request, basis_of, propose
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.pace import Pace
from setpoint.engine.runtime.recorder import Listener
from setpoint.engine.stack_keys import StackLocator
from setpoint.engine.state.names import check_stack_name
from setpoint.engine.state.redaction import Redactor
from setpoint.engine.state.tree import Tree
from setpoint.engine.views.drift import Drift, find_drift
from setpoint.engine.views.outputs import Output, read_outputs, read_parameters
from setpoint.engine.views.saved_plans import fingerprint, load_plan, save_plan
from setpoint.model.bundle import Bundle
from setpoint.model.callbacks import CallbackConfig
from setpoint.model.cloud import Cloud
from setpoint.model.operations import Cancel, Operation, Phase, Scale
from setpoint.model.plans import Plan
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean
from setpoint.model.records import Retained, RootStack, Status, Verb
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.steps import Failed
from setpoint.model.values import Json
from setpoint.store.locks import Lock
from setpoint.store.store import Store, StoredStack


class Stacks:
    """One project's stacks. It runs one operation at a time: each ties the cloud client to its claim."""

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
        self._callback_config, self._while_owning = callback_config or CallbackConfig(), while_owning
        self._store, self._cloud, self._catalog, self._pace = store, cloud, catalog, pace
        self.listener = listener
        self._stop: Callable[[str], None] | None = None
        self.place = StackLocator(cloud.login)
        self._keys: dict[str, str] = {}
        self._is_remote = False

    # Reading.

    async def tell_clouds_apart(self) -> None:
        """Exclude the stacks of another cloud with the same project id. With one auth URL, it reads none."""
        login, by_url = self._cloud.login, defaultdict(list)
        for root in self._store.roots(living=True, project_id=login.project_id, region=login.region):
            if root.auth_url != login.auth_url:
                by_url[root.auth_url].append(root)
        others = {url for url, roots in by_url.items() if await is_other_cloud(roots, self.context_for)}
        self.place = StackLocator(login, others)

    def exists(self, name: str) -> bool:
        return live_root(self._store, self._key(name)) is not None

    def require(self, name: str) -> RootStack:
        if root := live_root(self._store, self._key(name)):
            return root
        names = (root.name for root in self._store.roots(living=True) if self.place.holds(root))
        raise InvalidInput(
            Problem(f"There is no stack {name!r} in this project.", suggestion=did_you_mean(name, names))
        )

    def stored_bundle(self, name: str) -> Bundle:
        """What the stack was last given, for an update that builds on it."""
        if (revision_id := self.require(name).revision_id) is None:
            raise InvalidInput(f"Stack {name} has no template, since its creation was rolled back.")
        return self._store.revision(revision_id)

    async def outputs(self, name: str) -> list[Output]:
        return await read_outputs(self.context_for(self.require(name)))

    def parameters(self, name: str) -> dict[str, Json]:
        return read_parameters(self.context_for(self.require(name)))

    async def drift(self, name: str) -> list[Drift]:
        return await find_drift(self.context_for(self.require(name)))

    # Planning.

    async def plan(self, request: Request) -> Proposal:
        """Changes nothing, and does not wait for a running operation."""
        check_stack_name(request.stack)
        if request.bundle is None and not self._store.roots(key=self._key(request.stack)):
            self.require(request.stack)  # Destroying a stack twice is fine, but not misspelling one.
        root = self.root(request.stack)
        proposal = await self._propose(root, request)
        if not (queue := self._store.operations.queue(root.key)):
            return proposal
        # What is stored may match the template, and a queued operation be about to undo that.
        superseded = sorted({each.verb.lower() for each in queue if each.interrupts and not each.by_command})
        warnings = [f"This supersedes the {verb} that the service has been asked for." for verb in superseded]
        return replace(
            proposal, needed=True, plan=replace(proposal.plan, warnings=(*proposal.plan.warnings, *warnings))
        )

    async def _propose(self, root: RootStack, request: Request) -> Proposal:
        """Plan a request, and check for leftovers and namesakes, so that nothing is made twice."""
        proposal = await propose(engine := self.context_for(root), request)
        destroys = request.bundle is None
        sought = leftovers.stored(engine) if destroys else leftovers.to_be_made(proposal.creates)
        search = await leftovers.find_leftovers(engine, sought)
        objections = [leftovers.describe(root, search.found)] if search.found else []
        warnings = [*search.warnings, *self._namesake_warnings(root)]
        blockers: list[str] = []
        if destroys:
            warnings += [f"{each} They are not deleted." for each in objections]
        elif request.ignore_existing:
            warnings += [*objections, *search.failures]
        elif self._is_remote:  # No option of the command reaches a remote stack, and the API has none.
            blockers = [*objections, *(f"{each}." for each in search.failures)]
        else:
            advice = (
                "Use the state that made them, take each over with "
                f"`setpoint adopt {root.name} PATH ID -t FILE`, or make new ones with --ignore-existing."
            )
            blockers = [f"{each} {advice}" for each in objections]
            blockers += [f"{each}. Try again, or go on with --ignore-existing." for each in search.failures]
        plan = proposal.plan
        plan = replace(plan, warnings=(*plan.warnings, *warnings), blockers=(*plan.blockers, *blockers))
        ignored = [each.id for each in search.found if request.ignore_existing]
        return replace(proposal, plan=plan, ignored=ignored)

    def _namesake_warnings(self, root: RootStack) -> Iterator[str]:
        for other in self._store.roots(
            living=True, name=root.name, project_id=root.project_id, region=root.region
        ):
            if other.id != root.id and self.place.holds(other):
                yield (
                    f"This is {root.long_name}. The project has another stack of this name, last used at "
                    f"{other.auth_url}. Call that one {other.long_name}."
                )
            elif other.id != root.id and not root.epoch:
                yield (
                    f"The state's stack {other.long_name} is taken for another cloud's: it was last used at "
                    f"{other.auth_url}, and none of its objects is here."
                )

    def save_plan(self, proposal: Proposal, path: Path) -> None:
        save_plan(path, proposal, self._key(proposal.request.stack), self._store.keyring)

    async def load_plan(self, name: str, path: Path) -> Proposal:
        return await self._plan_again(*load_plan(path, self._key(name), self._store.keyring))

    async def _plan_again(self, request: Request, expected: Json) -> Proposal:
        proposal = await self.plan(request)
        if fingerprint(proposal) != expected:
            raise _stale()
        return proposal

    async def read_from_heat(self, name: str, heat_stack: str) -> Source:
        """The first step of an import as `name`, which tells what hidden parameters the next one needs."""
        check_stack_name(name)
        source = await read_source(await find_stack(self._cloud, heat_stack))
        check_room(self._store, self.root(name), source)
        return source

    async def plan_import(self, name: str, source: Source, hidden: Mapping[str, Json]) -> Import:
        return await propose_import(self.context_for(self.root(name)), source, hidden)

    # Changing.

    async def apply(self, proposal: Proposal, confirm: Callable[[Plan], bool] | None = None) -> Result:
        """Carry out an approved plan, superseding any operation that is running.

        If the stack has changed since the plan was made, it is planned again, and `confirm` is asked about a
        plan that destroys more. With no `confirm`, such a proposal is refused as stale.
        """
        request = proposal.request
        _check_not_blocked(proposal.plan)
        submitted = replace(proposal.operation, by_command=True)
        async with self._turn(submitted) if confirm else self._if_idle(request.stack) as lock:
            root = self.root(request.stack)
            if basis_of(root) != proposal.basis:
                if confirm is None:
                    raise _stale()
                approved, proposal = proposal.operation.approval, await self._propose(root, request)
                _check_not_blocked(proposal.plan)
                if not approved.allows_all(proposal.plan) and not confirm(proposal.plan):
                    raise SetpointError("The stack changed meanwhile, and the new plan was not approved.")
            ignoring = [Retained(id=uuid.uuid4().hex, physical_id=each) for each in proposal.ignored]
            operation = replace(proposal.operation, id=submitted.id, by_command=True)
            result = await self.run(root, lock, operation, ignoring)
            return await self._catch_up(request.stack, lock, result) or result

    async def apply_exactly(self, earlier: Proposal) -> Result | None:
        """Apply an earlier plan, or refuse it if planning again gives another. None if nothing is to do."""
        proposal = await self._plan_again(earlier.request, fingerprint(earlier))
        return await self.apply(proposal) if proposal.needed else None

    async def resume(self, name: str) -> Result | None:
        """Carry on an unfinished operation, within what was approved for it. None if there is none."""
        async with self._if_free(name) as lock:
            if (root := self._existing(name)) is None:
                return None
            result = None
            if operation := self._unfinished(root):
                if operation.phase is Phase.ENDED and operation.verb is Verb.RESTORE:
                    await restore.check_resumable(self.context_for(root), operation)
                result = await self.run(root, lock, replace(operation, by_command=True, phase=Phase.QUEUED))
            elif root.status is Status.FAILED:
                advice = "Ask the API for it again, or update the stack."
                raise InvalidInput(
                    Problem(f"Stack {name} is {root.state}, which cannot be resumed.", None, advice)
                )
            return await self._catch_up(name, lock, result)

    def _unfinished(self, root: RootStack) -> Operation | None:
        """The operation to resume: a service's that has lost its worker, or else the stack's current one."""
        for first in self._others(root.key)[:1]:
            if first.by_command or first.phase is Phase.WAITING or first.pending_status:
                raise StackBusy
            return first
        current = self._store.read_stack(root).operation if root.status is not Status.COMPLETE else None
        return current if current and current.verb is root.verb and not current.succeeded else None

    def _others(self, key: str) -> list[Operation]:
        """The queued operations other than scalings. The caller must hold the stack's lock."""
        return [each for each in live_queue(self._store, key) if not is_deferrable(each)]

    def signal_target(self, name: str, path: str) -> SignalTarget:
        """The instance at this path that waits at a hook, or else the current one."""
        tree = self.context_for(self.require(name)).tree
        return SignalTarget(self._store, self._catalog, tree.root, listening(tree.require(path)))

    def interrupted_scaling(self, name: str, path: str) -> bool:
        """Whether an earlier signal to this policy is unfinished, with nobody at work on it."""
        root = self.require(name)
        queued = any(each.target == path for each in self._scalings(root))
        return queued and not self._store.lock(root.key).is_held()

    async def plan_scaling(self, operation: Operation) -> Plan:
        """Plan a scaling operation. Raises `NoAdjustment`."""
        return await preview(self.context_for(self._store.roots(id=operation.root_id)[0]), operation)

    async def scale(self, name: str, submit: Callable[[], None]) -> Result | None:
        """Have `submit` store a scaling signal, and carry it out. None if the stack's owner will."""
        try:
            async with self._if_idle(name) as lock:
                submit()
                return await self._catch_up(name, lock, None)
        except StackBusy:
            submit()
            return None

    def _scalings(self, root: RootStack) -> list[Operation]:
        """The scalings at the head of the queue. Any other operation there is for its own worker to run."""
        queue = (each for each in live_queue(self._store, root.key) if each.root_id == root.id)
        return list(takewhile(is_deferrable, queue))

    async def _catch_up(self, name: str, lock: Lock, result: Result | None) -> Result | None:
        """Carry out the scaling signals that have been acknowledged, after an operation with this result."""
        while (result is None or result.succeeded) and (root := live_root(self._store, self._key(name))):
            if not (scalings := self._scalings(root)):
                break
            result = await self.run(root, lock, scalings[0])
        return result

    async def cancel(self, name: str, *, rollback: bool = False) -> Result | None:
        """Stop the running or interrupted operation. None if there is none."""
        promised, root = self._store.operations.pending_statuses(), self.require(name)
        root.show(promised.get((root.id, "")))
        queue = self._store.operations.queue(root.key)
        is_scaling = any(isinstance(each.action, Scale) and each.phase is not Phase.QUEUED for each in queue)
        if not is_scaling and (
            root.status is Status.COMPLETE or (root.status is Status.FAILED and not rollback)
        ):
            return None
        if rollback and root.status is Status.COMPLETE:
            raise InvalidInput("A scaling cannot be rolled back.")
        operation = cancel.admit(
            self._store.read_stack(root).operation, root, Cancel(rollback or None), as_in_heat=False
        )
        operation.by_command, operation.pending_status = True, None
        # The owner only stops. Any rollback is run here, where the user who asked for it can follow it.
        async with self._turn(operation) as lock:
            if (stopped := self._existing(name)) is None or (
                stopped.status is Status.COMPLETE and not is_scaling
            ):
                return None
            return await self.run(stopped, lock, operation)

    async def edit(
        self,
        name: str,
        prepare: Callable[[EngineContext], Awaitable[Edit]],
        confirm: Callable[[Plan], bool],
        *,
        may_start: bool = False,
    ) -> bool:
        """Adopt, forget or move, with `prepare` from `operations.edits`. False if it was not confirmed."""
        check_stack_name(name)
        async with self._if_idle(name) as lock:
            root = self.root(name) if may_start else self.require(name)
            if not confirm((await prepare(self.context_for(root))).plan):
                return False
            async with (execution := self._claim(root, lock)).recording():
                (await prepare(execution.engine)).carry_out(execution)
        return True

    async def apply_import(self, found: Import) -> None:
        root = found.tree.root
        if await has_changed(self._cloud, found.source.stack):
            raise SetpointError(
                "Heat has changed the stack meanwhile, so nothing was stored. Import it again."
            )
        async with self._if_idle(root.name) as lock:
            check_room(self._store, self.root(root.name), found.source)
            # It counts as destroyed until its last commit, so that a kill leaves no stack behind.
            async with (execution := self._claim(replace(root, deleted_at=time.time()), lock)).recording():
                found.carry_out(execution)

    async def run(
        self,
        root: RootStack,
        lock: Lock,
        operation: Operation,
        records: Sequence[Retained] = (),
        *,
        may_park: bool = False,
    ) -> Result:
        """Run an operation, for a command or a service's worker that holds the stack's lock.

        `records` are stored as it begins. The operation's `phase` then tells whether it has ended.
        """
        execution = self._claim(root, lock)
        execution.woken, execution.parkable = (
            operation.phase is Phase.WAITING,
            operation if may_park else None,
        )
        runner = Runner(execution, operation)
        self._stop = runner.stop
        try:
            async with execution.recording(taking_over=not operation.by_command):
                for record in records:
                    execution.journal.put(record)
                return await runner.run()
        finally:
            self._stop = None

    def interrupt(self, reason: str) -> bool:
        """Stop the operation gracefully, leaving it resumable. False if none has begun."""
        if self._stop:
            self._stop(reason)
        return self._stop is not None

    def _key(self, name: str) -> str:
        """The key of the stack with this name. It is cached, so that a name means one stack throughout."""
        if name not in self._keys:
            login = self._cloud.login
            named = partial(self._store.roots, project_id=login.project_id, region=login.region)
            namesakes = named(name=name)
            if not namesakes and "." in name:
                for root in named(name=name.rpartition(".")[0], living=True):
                    if root.long_name == name:
                        return self._keys.setdefault(name, root.key)
            self._keys[name] = self.place.key_for(name, namesakes)
        return self._keys[name]

    def _existing(self, name: str) -> RootStack | None:
        """The living stack of this name, or None if it was destroyed. Raises if there never was one."""
        return (
            live_root(self._store, self._key(name))
            if self._store.roots(key=self._key(name))
            else self.require(name)
        )

    def root(self, name: str) -> RootStack:
        """The living stack of this name, or else a new one that is not stored."""
        login, key = self._cloud.login, self._key(name)
        return live_root(self._store, key) or RootStack(
            id=str(uuid.uuid4()),
            key=key,
            name=name,
            auth_url=login.auth_url,
            region=login.region,
            project_id=login.project_id,
            project_name=login.project_name,
            created_at=time.time(),
        )

    def _engine(self, stored_stack: StoredStack) -> EngineContext:
        return EngineContext(
            self._cloud,
            self._catalog,
            self._store,
            Tree(stored_stack),
            self._pace,
            Redactor(),
            self._callback_config,
        )

    def context_for(self, root: RootStack) -> EngineContext:
        return self._engine(self._store.read_stack(root))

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
    async def _if_free(self, name: str) -> AsyncIterator[Lock]:
        async with if_free(self._store, self._key(name)) as lock, self._while_owning():
            yield lock

    @asynccontextmanager
    async def _if_idle(self, name: str) -> AsyncIterator[Lock]:
        """Hold the stack's lock, and refuse if it has a queued or parked operation, which holds no lock."""
        async with self._if_free(name) as lock:
            if self._others(self._key(name)):
                raise StackBusy
            yield lock

    def _claim(self, root: RootStack, lock: Lock) -> Execution:
        claim, stored_stack = self._store.claim(root, lock)
        stored_stack.root.auth_url = self._cloud.login.auth_url
        return Execution(self._engine(stored_stack), claim, self.listener, self._run_remote_stack)

    def _without_listener(self, cloud: Cloud) -> "Stacks":
        """Another `Stacks` with no listener, for work whose events this front door does not show."""
        return Stacks(self._store, cloud, self._catalog, self._pace, callback_config=self._callback_config)

    async def _run_remote_stack(
        self, run: Run, cloud: Cloud, name: str, bundle: Bundle | None, minutes: float | None
    ) -> Json:
        """Apply or destroy a root stack in another region or cloud that has no orchestration service."""
        stacks = self._without_listener(cloud)
        stacks._is_remote = True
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


def _stale() -> InvalidInput:
    return InvalidInput(
        "The plan is stale: the stack or the cloud has changed since it was made. Plan again."
    )


def _check_not_blocked(plan: Plan) -> None:
    if plan.blockers:
        raise SetpointError(" ".join(plan.blockers))
