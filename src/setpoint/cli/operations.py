"""What the commands that change a stack share: show the plan, ask, follow the work, say how it ended."""

from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from setpoint.cli.approval import require_yes
from setpoint.cli.interrupts import stopping_in_order
from setpoint.cli.output import Exit, print_json, remember_bundle, report_problems, say, say_warning, styled
from setpoint.cli.plan_view import show_plan
from setpoint.cli.progress import Progress, progress_for
from setpoint.cli.wrapping import fitted
from setpoint.client.checking import check_offline
from setpoint.client.inputs import read_bundle
from setpoint.client.session import Session
from setpoint.engine.apply.execution import Result
from setpoint.engine.operations.edits import Edit
from setpoint.engine.preflight.requests import Proposal, Request
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.views.plans import login_report, plan_report
from setpoint.engine.views.reports import stack_report
from setpoint.model.bundle import Bundle
from setpoint.model.cloud import Login
from setpoint.model.plans import Plan
from setpoint.model.problems import SetpointError
from setpoint.model.reasons import ReasonCode
from setpoint.model.records import Verb
from setpoint.model.values import Json

_FAILURES_SHOWN = 20


def describe_proposal(proposal: Proposal, login: Login, *, err: bool) -> None:
    report_problems(proposal.problems)
    show_plan(proposal.plan, login, err=err)
    if text := without_changes(proposal):
        say("\n".join(fitted([text], err=err)), err=err)


def without_changes(proposal: Proposal) -> str:
    """What to say of a plan that changes no resource."""
    name, plan = proposal.request.stack, proposal.plan
    if plan.changes or plan.blockers:
        return ""
    if proposal.request.bundle is None:
        text = "has no resources, so only its record goes" if proposal.needed else "is already destroyed"
        return f"Stack {name} {text}."
    if proposal.needed:
        return f"No resource changes. An `up` only records the template and status of stack {name}."
    if plan.drift:
        return f"No changes are planned, but stack {name} may not be as its template says: see above."
    return f"No changes: stack {name} is up to date."


def require_approval(plans: Sequence[Plan], question: str, yes: bool, login: Login | None) -> None:
    losing = any(change.data_loss for plan in plans for change in plan.changes)
    require_yes(f"{question}, and LOSE DATA?" if losing else f"{question}?", yes, login)


@dataclass(frozen=True)
class Dialogue:
    """One operation on one stack, as the user sees it."""

    session: Session
    stack: str
    as_json: bool
    yes: bool = False

    def say(self, text: str) -> None:
        say(text, err=self.as_json)

    def command(self, verb: str) -> str:
        url = self.session.signals.url if verb == "resume" else ""
        return self.session.target.command(verb, self.stack, *(["--signal-url", url] if url else []))

    def ask(self, plan: Plan, question: str) -> None:
        require_approval([plan], question, self.yes, self.session.login)

    async def wait(self) -> None:
        """Wait for a running operation as long as the user has allowed, or else refuse."""
        self.session.stacks.listener = Progress(self.stack, err=True)
        try:
            await self.session.stacks.wait_until_idle(self.stack)
        finally:
            self.session.stacks.listener = None

    async def apply(
        self,
        proposal: Proposal,
        *,
        exactly: bool = False,
        renew: Callable[[], Awaitable[Request]] | None = None,
    ) -> Exit:
        """Show the plan, ask, and apply it. `exactly` refuses a stale plan instead of asking again."""
        destroys = proposal.request.bundle is None
        question = f"Destroy stack {self.stack}" if destroys else "Apply this plan"
        describe_proposal(proposal, self.session.login, err=self.as_json)
        if not proposal.needed:
            return self.unchanged()
        if proposal.plan.blockers:
            raise SetpointError("The plan is blocked, so nothing was changed.")
        if proposal.request.rollback:
            self.say("If it fails, it is rolled back.")
        self.ask(proposal.plan, question)

        def confirm(plan: Plan) -> bool:
            self.say("The stack has changed meanwhile, and now takes this plan.")
            show_plan(plan, self.session.login, err=self.as_json)
            self.ask(plan, question)
            return True

        self.say("")
        with self.following(proposal.plan):
            result = await self.session.stacks.apply(proposal, None if exactly else confirm, renew)
        return self.conclude(result)

    def edited_bundle(self, inputs: Mapping[str, Any]) -> Bundle | None:
        """The values of `template_options` over the stack's stored template. None if none is given."""
        if not any(inputs.values()):
            return None
        stacks = self.session.stacks
        stored = stacks.stored_bundle(self.stack) if stacks.root(self.stack).revision_id else None
        bundle = remember_bundle(read_bundle(**inputs, existing=stored))
        check_offline(bundle)
        return bundle

    async def edit(
        self, prepare: Callable[[EngineContext], Awaitable[Edit]], done: str, *, may_start: bool = False
    ) -> Exit:
        plans = []
        await self.wait()

        def confirm(plan: Plan) -> bool:
            plans.append(plan)
            show_plan(plan, self.session.login, err=self.as_json)
            self.ask(plan, "Record this")
            return True

        await self.session.stacks.edit(self.stack, prepare, confirm, may_start=may_start)
        self.say(styled(done))
        if self.as_json:
            print_json(plan_report(plans[-1]) | login_report(self.session.login))
        return Exit.DONE

    @contextmanager
    def following(self, plan: Plan | None = None) -> Iterator[None]:
        planned = (change.resource for change in plan.changes) if plan else ()
        stacks, progress = self.session.stacks, progress_for(self.stack, planned, err=self.as_json)

        def stop() -> bool:
            if running := stacks.interrupt("stopped by a signal"):
                progress.note("Stopping once the requests in flight are answered. Ctrl-C again ends it now.")
            return running

        stacks.listener = progress
        try:
            with stopping_in_order(stop, self.command("resume")):
                yield
        finally:
            progress.close()

    def unchanged(self) -> Exit:
        if self.as_json:
            print_json(self.report(None))
        return Exit.DONE

    def report(self, result: Result | None) -> dict[str, Json]:
        """The JSON of a result. None means that there was nothing to do."""
        changed, stacks = result is not None, self.session.stacks
        if result is None and stacks.exists(self.stack):
            stack = stack_report(self.session.store, stacks.require(self.stack))
            result = Result(self.stack, stack["stack_status"], stack["stack_status_reason"], True, {})
        result = result or Result(self.stack, "DELETE_COMPLETE", "Done", True, {})
        return {
            "stack_name": result.stack,
            "stack_status": result.state,
            "stack_status_reason": result.reason,
            "succeeded": result.succeeded,
            "changed": changed and result.begun,
            "failures": [{"resource": path, "reason": reason} for path, reason in result.failures.items()],
            "warnings": list(result.warnings),
        }

    def conclude(self, result: Result) -> Exit:
        self.tell(result)
        if self.as_json:
            print_json(self.report(result))
        return Exit.DONE if result.succeeded else Exit.FAILED

    def tell(self, result: Result, *, briefly: bool = False) -> None:
        for warning in result.warnings:
            say_warning(warning)
        if result.succeeded:
            self.say(f"Stack {self.stack}: {styled(result.state, 'green', bold=True)}")
            if result.state.startswith((Verb.CREATE, Verb.UPDATE)) and not briefly:
                self.say(f"To see its outputs: {styled(self.command('outputs'))}")
        else:
            say("\n".join(self._failure_lines(result)), err=True)

    def cancelled(self, result: Result) -> Exit:
        self.say(f"Cancelled. Stack {self.stack}: {styled(result.state, 'yellow', bold=True)}")
        if result.state.startswith((Verb.CREATE, Verb.UPDATE, Verb.DELETE, Verb.ADOPT, Verb.RESTORE)):
            self.say(f"To carry on after all: {styled(self.command('resume'))}")
        if self.as_json:
            print_json(self.report(replace(result, succeeded=True)))
        return Exit.DONE

    def _failure_lines(self, result: Result) -> Iterator[str]:
        if not result.begun:
            yield f"Stack {self.stack}: {styled('not run', 'red', bold=True)} ({styled(result.reason)})"
            return
        why = "" if result.failures else f" ({styled(result.reason)})"
        yield f"Stack {self.stack}: {styled(result.state, 'red', bold=True)}{why}"
        for path, reason in list(result.failures.items())[:_FAILURES_SHOWN]:
            yield f"  {styled(path, 'red', bold=True)}: {styled(reason)}"
        if (more := len(result.failures) - _FAILURES_SHOWN) > 0:
            yield styled(f"  and {more:,} more: {self.command('events')}")
        if result.state == "ROLLBACK_COMPLETE":
            yield "The changes were rolled back. Fix the cause, and run `up` again."
        elif result.failures and result.state.startswith((Verb.ADOPT, Verb.RESTORE)):
            yield f"Fix the cause, and carry on with: {styled(self.command('resume'))}"
        elif result.failures:
            again = "destroy" if result.state.startswith(Verb.DELETE) else "up"
            yield f"Fix the cause and run `{again}` again: it carries on from here."
            yield f"To retry as it is: {styled(self.command('resume'))}"
        elif result.reason_code == ReasonCode.SUPERSEDED:
            yield f"To follow the newer operation: {styled(self.command('events'))}"
        else:
            yield f"To carry on: {styled(self.command('resume'))}"
