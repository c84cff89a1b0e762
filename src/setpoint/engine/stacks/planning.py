"""Plans what a request would do to a stack. Nothing here takes a lock or changes anything."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from setpoint.engine.operations.importing.heat import find_stack
from setpoint.engine.operations.importing.inputs import Source, read_source
from setpoint.engine.operations.importing.proposal import Import, check_room, propose_import
from setpoint.engine.operations.scale import preview
from setpoint.engine.preflight import leftovers
from setpoint.engine.preflight.proposals import Proposal, Request, propose
from setpoint.engine.stacks.reading import StackReader
from setpoint.engine.state.names import check_stack_name
from setpoint.engine.views.saved_plans import fingerprint, load_plan, save_plan
from setpoint.model.operations import Operation
from setpoint.model.plans import Plan
from setpoint.model.problems import InvalidInput
from setpoint.model.records import RootStack
from setpoint.model.values import Json


class StackPlanner(StackReader):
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
            raise stale_plan()
        return proposal

    async def plan_scaling(self, operation: Operation) -> Plan:
        """Plan a scaling operation. Raises `NoAdjustment`."""
        return await preview(self.context_for(self._store.roots(id=operation.root_id)[0]), operation)

    async def read_from_heat(self, name: str, heat_stack: str) -> Source:
        """The first step of an import as `name`, which tells what hidden parameters the next one needs."""
        check_stack_name(name)
        source = await read_source(await find_stack(self._cloud, heat_stack))
        check_room(self._store, self.root(name), source)
        return source

    async def plan_import(self, name: str, source: Source, hidden: Mapping[str, Json]) -> Import:
        return await propose_import(self.context_for(self.root(name)), source, hidden)


def stale_plan() -> InvalidInput:
    return InvalidInput(
        "The plan is stale: the stack or the cloud has changed since it was made. Plan again."
    )
