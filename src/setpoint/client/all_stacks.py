"""`--all`: one plan for the stacks of a stacks file, and running them side by side."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from setpoint.client.requests import ChangeOptions
from setpoint.client.session import Session
from setpoint.client.stacks_file import DEFAULT_NAME, StacksFile
from setpoint.client.target import Target
from setpoint.engine.apply.execution import Result
from setpoint.engine.plan.graph import find_cycle, reached
from setpoint.engine.preflight.requests import Proposal
from setpoint.engine.runtime.walk import walk
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.model.values import Value

PARALLELISM = 8


def require_stacks_file(target: Target) -> StacksFile:
    if target.stacks_file is None:
        raise InvalidInput(
            Problem(f"There is no {DEFAULT_NAME} in this folder.", None, "Name one with --stacks-file.")
        )
    return target.stacks_file


def first_target(target: Target) -> Target:
    """The target with which to open the first session."""
    return target.for_stack(next(iter(require_stacks_file(target).stacks)))


def read_all(given: ChangeOptions, *, destroys: bool) -> dict[str, ChangeOptions]:
    """The options of each stack, with its files read."""
    options = {
        name: replace(given, target=given.target.for_stack(name))
        for name in require_stacks_file(given.target).stacks
    }
    for each in () if destroys else options.values():
        each.read_files()
    return options


@dataclass
class AllStacks:
    options: Mapping[str, ChangeOptions]
    sessions: Mapping[str, Session]
    destroys: bool
    parallelism: int = PARALLELISM
    proposals: dict[str, Proposal] = field(default_factory=dict)
    """In the file's order. A destroy has none for a stack that does not exist."""
    _stopped: bool = False

    @classmethod
    async def open(
        cls,
        first: Session,
        options: Mapping[str, ChangeOptions],
        *,
        destroys: bool,
        parallelism: int | None = None,
    ) -> "AllStacks":
        sessions = {name: await first.of_stack(name) for name in options}
        return cls(options, sessions, destroys, parallelism or PARALLELISM)

    @property
    def is_blocked(self) -> bool:
        return any(each.plan.blockers for each in self.proposals.values())

    async def plan(self) -> None:
        """Plan each stack with the outputs that the plans before it foresee."""
        keys = {name: session.stacks.root(name).key for name, session in self.sessions.items()}
        users = {name: self._users(name) for name in self.options if self.destroys}
        outputs: dict[str, Mapping[str, Value]] = {}
        found: dict[str, Proposal] = {}
        errors: dict[str, SetpointError] = {}

        async def plan(name: str) -> bool:
            session, options = self.sessions[name], self.options[name]
            if self.destroys and not session.stacks.exists(name):
                return True
            request = None
            try:
                if self.destroys:  # The stack that a resource is to move to goes as well.
                    request = options.destroy_request()
                    request = replace(request, declared=replace(request.declared, departures=[]))
                else:
                    request = await options.request(session, outputs)
                others = sorted(reached([name], users)) if self.destroys else keys
                request = replace(request, together_with=[keys[each] for each in others])
                proposal = found[name] = await session.stacks.plan(request)
            except SetpointError as error:
                errors[name] = _in_stack(name, error)
                vars(errors[name]).setdefault("bundle", request and request.bundle)
                return False
            if proposal.outputs is not None:
                outputs[name] = proposal.outputs
            return True

        await self._each(plan, {name: () if self.destroys else self._needs(name) for name in self.options})
        for name in self.options:
            if name in errors:
                raise errors[name]
        self.proposals = {name: found[name] for name in self.options if name in found}

    async def apply(self, *, plan_again: bool = False) -> dict[str, Result | None]:
        """Carry out the plans. A failure stops the stacks that need that one. None means no change."""
        if self.is_blocked:
            raise SetpointError("A plan is blocked, so nothing was changed.")
        moving = {name for name, each in self.proposals.items() if each.has_edits}
        for name in self.proposals:
            if name in moving and any(
                move.target == name for move in self.proposals[name].request.declared.moves
            ):
                await self.sessions[name].stacks.record_moves(self.proposals[name].request)
        results: dict[str, Result | None] = {}
        before = {name: self._users(name) for name in self.options} if self.destroys else self._order()
        users = {name: {each for each in self.options if name in self._needs(each)} for name in self.options}

        async def run(name: str, again: bool = False) -> bool:
            try:
                if name in self.proposals and not self._stopped:
                    is_outdated = plan_again or name in moving or any(results[each] for each in before[name])
                    results[name] = await self._apply(name, is_outdated or again)
                elif name not in self.proposals:
                    results[name] = None
            except SetpointError as error:
                results[name] = self._failure(name, str(error))
            return name in results and (
                (result := results[name]) is None or result.succeeded or result.only_deletions_failed
            )

        async def finish(name: str) -> bool:
            """What a stack has replaced may be in use until the others have its new outputs."""
            result = results.get(name)
            if result and result.only_deletions_failed and any(map(results.get, reached([name], users))):
                await run(name, again=True)
            return True

        await self._each(run, before)
        await self._each(finish, users)
        unfinished = {
            name
            for name in self.options
            if name not in results or ((each := results[name]) and not each.succeeded)
        }
        for name in unfinished - results.keys():
            causes = ", ".join(sorted(unfinished.intersection(before[name])))
            results[name] = self._failure(
                name, f"Skipped, since {causes} did not finish" if causes else "Skipped: stopped"
            )
        return {name: results[name] for name in self.options}

    async def _apply(self, name: str, is_outdated: bool) -> Result | None:
        session, approved = self.sessions[name], self.proposals[name]
        request = replace(approved.request, together_with=())
        if is_outdated:
            request = request if self.destroys else await self.options[name].request(session)
            return await session.stacks.apply_within(request, approved)
        return (
            await session.stacks.apply(replace(approved, request=request), lambda _plan: False)
            if approved.needed
            else None
        )

    def interrupt(self, reason: str) -> bool:
        """Stop the running operations gracefully, and begin no other. False if none is running."""
        self._stopped = True
        return bool(
            [each for each in self.sessions.values() if each.stacks.interrupt(reason, and_later=True)]
        )

    def _needs(self, name: str) -> set[str]:
        entry = self.options[name].target.entry
        return entry.needs if entry else set()

    def _order(self) -> dict[str, set[str]]:
        """What each stack is updated after: those that it needs, and those that stop using its outputs."""
        before = {name: set(self._needs(name)) for name in self.options}
        for name in self.options:
            before[name] |= {each for each in self._users(name) if name not in reached([each], before)}
        return before

    def _users(self, name: str) -> set[str]:
        """The stacks that use this one's outputs, by the file or by the state."""
        session = self.sessions[name]
        recorded = {user for _, user, _ in session.store.consumers(session.stacks.root(name))}
        return {each for each in self.options if name in self._needs(each)} | (recorded & self.options.keys())

    def _failure(self, name: str, reason: str) -> Result:
        stacks = self.sessions[name].stacks
        return Result(
            name, stacks.require(name).state if stacks.exists(name) else "", reason, False, {}, begun=False
        )

    async def _each(
        self, work: Callable[[str], Awaitable[bool]], before: Mapping[str, Collection[str]]
    ) -> None:
        slots = asyncio.Semaphore(self.parallelism)

        async def visit(name: str) -> bool:
            async with slots:
                return await work(name)

        edges = {name: set(needed) for name, needed in before.items()}
        if cycle := find_cycle(edges):
            raise InvalidInput(
                f"The stacks use each other's outputs in a cycle: {' -> '.join(cycle)}. Update them first."
            )
        await walk(edges, visit)


def _in_stack(name: str, error: SetpointError) -> SetpointError:
    if not isinstance(error, InvalidInput):
        return SetpointError(f"Stack {name}: {error}")
    return InvalidInput(*(replace(each, message=f"Stack {name}: {each.message}") for each in error.problems))
