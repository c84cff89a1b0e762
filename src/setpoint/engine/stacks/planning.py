"""Plans what a request would do to a stack. Nothing here takes a lock or changes anything."""

import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from setpoint.engine.operations.capture.lost_values import lost_value_blockers
from setpoint.engine.operations.declared_edits import DeclaredEdits
from setpoint.engine.operations.edits import Rehearsal
from setpoint.engine.operations.importing.heat import find_stack
from setpoint.engine.operations.importing.inputs import Source, read_source
from setpoint.engine.operations.importing.proposal import Import, check_room, propose_import
from setpoint.engine.operations.importing.shared_ownership import change_in_heat, how_to_read_again
from setpoint.engine.operations.queue import Locking, StackBusy
from setpoint.engine.operations.scale import preview
from setpoint.engine.plan.planner import Draft
from setpoint.engine.preflight import leftovers
from setpoint.engine.preflight.proposals import propose
from setpoint.engine.preflight.requests import Proposal, Request, basis_of
from setpoint.engine.preflight.retired import block_retired
from setpoint.engine.preflight.signal_urls import signal_blockers
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.stacks.reading import StackReader
from setpoint.engine.state.names import check_stack_name, is_within
from setpoint.engine.views.history import edits_since
from setpoint.engine.views.reports import is_abandoned
from setpoint.engine.views.saved_plans import fingerprint, load_plan, save_plan
from setpoint.model.declarations import Move
from setpoint.model.operations import Operation
from setpoint.model.plans import Action, Plan
from setpoint.model.problems import InvalidInput
from setpoint.model.records import RootStack
from setpoint.model.values import Json


class StackPlanner(StackReader):
    locking = Locking()
    policy: Callable[[Plan], Awaitable[str | None]] | None = None
    """Is given every plan, and says why it must not be applied."""
    _is_remote = False
    """Whether it plans for an `OS::Heat::Stack` in another region or cloud, and not for a user."""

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
        if not self.locking.supersede:
            is_busy = not is_abandoned(self._store, root)
            warnings = [f"{StackBusy.of(self._store, root.key)} The plan may change with it."] * is_busy
        return replace(
            proposal, needed=True, plan=replace(proposal.plan, warnings=(*proposal.plan.warnings, *warnings))
        )

    async def _propose(self, root: RootStack, request: Request) -> Proposal:
        """Plan a request, and check for leftovers and namesakes, so that nothing is made twice."""
        engine = self.context_for(root)
        revision_id = engine.tree.root.revision_id
        proposal = replace(await self._propose_with_edits(engine, request), stored_revision_id=revision_id)
        destroys = request.bundle is None
        sought = leftovers.stored(engine) if destroys else leftovers.to_be_made(proposal.creates)
        search = await leftovers.find_leftovers(engine, sought)
        objections = [leftovers.describe(root, search.found)] if search.found else []
        warnings = [*search.warnings, *self._namesake_warnings(root)]
        if request.revision is not None:
            warnings += edits_since(self._store, root, request.revision)
        if destroys and engine.tree.root.imported_from:
            warnings.append(
                "The stack has not been released, so Heat keeps its record of it. "
                f"Remove that afterwards with `setpoint import {root.name} --release`."
            )
        blockers: list[str] = []
        if destroys and (request.ignore_existing or request.rolling_back or self._is_remote):
            warnings += [*(f"{each} They are not deleted." for each in objections), *search.failures]
        elif destroys:
            advice = (
                f"A destroy would leave them. Take them over first with `setpoint capture {root.name} "
                "-t FILE`, or leave them for good with --ignore-existing."
            )
            blockers = [f"{each} {advice}" for each in objections]
            warnings += search.failures
        elif request.ignore_existing:
            warnings += [*objections, *search.failures]
        elif self._is_remote:  # No option of the command reaches a remote stack, and the API has none.
            blockers = [*objections, *(f"{each}." for each in search.failures)]
        else:
            advice = (
                "Use the state that made them, take them over with "
                f"`setpoint capture {root.name} -t FILE`, or make new ones with --ignore-existing."
            )
            blockers = [f"{each} {advice}" for each in objections]
            blockers += [f"{each}. Try again, or go on with --ignore-existing." for each in search.failures]
        if reason := await change_in_heat(engine):
            blockers.append(
                f"{reason} {how_to_read_again(engine)}, or keep what is recorded here with "
                f"`setpoint import {root.name} --release --force`."
            )
        # Heat would accept a remote stack, and a rollback only goes back to what was there.
        plan = proposal.plan if self._is_remote or request.rolling_back else block_retired(engine, proposal)
        blockers += [*self._departure_blockers(request, plan), *lost_value_blockers(proposal)]
        blockers += signal_blockers(engine, plan, proposal.draft.decisions)
        plan = replace(plan, warnings=(*plan.warnings, *warnings), blockers=(*plan.blockers, *blockers))
        ignored = [each.id for each in search.found if request.ignore_existing]
        if not request.rolling_back:  # Its other blockers stop nothing, so whoever shows it asks the policy.
            plan = await self._with_policy_verdict(engine, plan)
        # The draft holds the whole stack as it was planned, which applying decides anew.
        stored = engine.tree.as_read
        return replace(proposal, plan=plan, ignored=ignored, draft=Draft(), creates=(), stored=stored)

    async def _with_policy_verdict(self, engine: EngineContext, plan: Plan) -> Plan:
        if self.policy and (objection := await self.policy(plan)):
            return replace(plan, blockers=(*plan.blockers, engine.redactor.scrub(objection)))
        return plan

    async def _propose_with_edits(self, engine: EngineContext, request: Request) -> Proposal:
        """Plan the request as if the moves and adoptions that it declares had been recorded."""
        declared, root = request.declared, engine.tree.root
        if request.bundle is None or not (declared.moves or declared.adoptions):
            return await propose(engine, request)
        basis, blockers = basis_of(root), []
        edits = DeclaredEdits(engine, Rehearsal(engine), request.bundle)
        with engine.redactor.scrubbing_problems():
            for move in declared.moves:
                other = move.source if move.target == request.stack else move.target
                tree = engine.tree if other == request.stack else self.context_for(self.root(other)).tree
                if move.target == request.stack and edits.is_pending(move, tree):
                    await (edits.move(move) if tree is engine.tree else edits.take(move, tree))
                elif move.target != request.stack and edits.is_leaving(move, tree):
                    edits.let_go(move)
                    if self._key(other) not in request.together_with:
                        blockers.append(_waits_for_move(move))
            await edits.adopt(declared.adoptions)
            for move in (each for each in declared.moves if each.target == request.stack):
                if not engine.tree.at(move.new_path):
                    is_own = move.source == move.target
                    edits.check_empty(
                        move, (engine if is_own else self.context_for(self.root(move.source))).tree
                    )
        stored = self.context_for(self.root(request.stack)) if edits.changes else engine
        proposal = await propose(engine, request, stored)
        plan = proposal.plan
        plan = replace(
            plan,
            changes=(*edits.changes, *plan.changes),
            warnings=(*map(engine.redactor.scrub, edits.warnings), *plan.warnings),
            blockers=(*blockers, *plan.blockers),
        )
        has_edits = bool(edits.changes)
        return replace(
            proposal, plan=plan, basis=basis, has_edits=has_edits, needed=proposal.needed or has_edits
        )

    def _departure_blockers(self, request: Request, plan: Plan) -> Iterator[str]:
        """Keep a plan that makes no moves from deleting what another stack has yet to take."""
        going = [each.resource for each in plan.changes if each.action in (Action.DELETE, Action.REPLACE)]
        for move in () if request.declared.moves else request.declared.departures:
            if any(is_within(path, move.old_path) for path in going) and not self.context_for(
                self.root(move.target)
            ).tree.at(move.new_path):
                yield _waits_for_move(move)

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

    def context_for_project(self) -> EngineContext:
        """A context with an empty stack, for reading the project as a whole."""
        return self.context_for(self.root(f"s{uuid.uuid4().hex}"))

    def save_plan(self, proposal: Proposal, path: Path) -> None:
        save_plan(path, proposal, self._key(proposal.request.stack), self._cloud.login, self._store.keyring)

    async def load_plan(self, name: str, path: Path) -> Proposal:
        return await self._plan_again(
            *load_plan(path, self._key(name), self._cloud.login, self._store.keyring)
        )

    async def _plan_again(self, request: Request, expected: Json) -> Proposal:
        proposal = await self.plan(request)
        if fingerprint(proposal) != expected:
            raise stale_plan()
        return proposal

    async def plan_scaling(self, operation: Operation) -> Plan:
        """Plan a scaling operation. Raises `NoAdjustment`."""
        engine = self.context_for(self._store.roots(id=operation.root_id)[0])
        return await self._with_policy_verdict(engine, await preview(engine, operation))

    async def policy_objections(self, plan: Plan) -> Sequence[str]:
        """Why the policy refuses the plan of a rollback."""
        engine = self.context_for(self.root(plan.stack))
        return (await self._with_policy_verdict(engine, replace(plan, blockers=()))).blockers

    async def read_from_heat(self, name: str, heat_stack: str) -> Source:
        """The first step of an import as `name`, which tells what hidden parameters the next one needs."""
        check_stack_name(name)
        source = await read_source(await find_stack(self._cloud, heat_stack))
        check_room(self._store, self.root(name), source)
        return source

    async def plan_import(self, name: str, source: Source, hidden: Mapping[str, Json]) -> Import:
        return await propose_import(self.context_for(self.root(name)), source, hidden)


def _waits_for_move(move: Move) -> str:
    return f"{move.old_path}: It is to move to stack {move.target}, so update that stack first."


def stale_plan() -> InvalidInput:
    return InvalidInput(
        "The plan is stale: the stack or the cloud has changed since it was made. Plan again."
    )
