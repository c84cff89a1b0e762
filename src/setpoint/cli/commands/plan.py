from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from setpoint.cli.options import (
    ChangeCommand,
    change_options,
    check_stack_or_all,
    policy_option,
    refuse_beside,
    refuse_beside_all,
    signal_options,
    stack_or_all,
    target_options,
)
from setpoint.cli.output import Exit, print_json, remember_bundle, report_problems, say, styled
from setpoint.client.signals import Signals
from setpoint.client.target import Target
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Json

if TYPE_CHECKING:
    from setpoint.client.requests import ChangeOptions
    from setpoint.engine.preflight.requests import Proposal
    from setpoint.model.cloud import Login
    from setpoint.model.plans import Plan


@click.command(cls=ChangeCommand)
@stack_or_all
@change_options
@click.option("--out", type=Path, metavar="FILE", help="Save the plan, for `up --plan`.")
@click.option("--show", type=Path, metavar="FILE", help="Show a saved plan, as it will be applied.")
@click.option("--destroy", is_flag=True, help="Plan the stack's destruction instead.")
@click.option("--exit-code", is_flag=True, help="Exit with 3 if there are changes.")
@policy_option
@signal_options
@target_options
@click.option(
    "-f",
    "--format",
    "form",
    type=click.Choice(["text", "json", "markdown"]),
    default="text",
    help="With json or markdown, the plan goes to standard output and all else to standard error.",
)
def plan(
    stack: str | None,
    all_stacks: bool,
    parallelism: int | None,
    out: Path | None,
    show: Path | None,
    destroy: bool,
    exit_code: bool,
    signals: Signals,
    target: Target,
    form: str,
    **changes: Any,
) -> Exit:
    """Show what `up` would change, and why.

    It reads the cloud, plans to make again what is missing there, and lists other drift.

    \b
    Examples:
      setpoint plan web -t web.yaml --parameter count=3
      setpoint plan web -t web.yaml --out web.plan
      setpoint plan --all -f markdown
    """
    if show:
        refuse_beside("--show", {**changes, "out": out, "destroy": destroy, "all_stacks": all_stacks})
        return _show_saved(show, stack, target, form, exit_code)
    check_stack_or_all(stack, all_stacks, parallelism)
    if stack is not None:
        target.begin_login()
    from setpoint.cli.session import with_engine
    from setpoint.client.requests import ChangeOptions
    from setpoint.client.session import Session

    if destroy:
        refuse_beside("--destroy", {**changes, "out": out})
    if stack is None:
        refuse_beside_all(changes, out=out)
        return _plan_all(ChangeOptions(target, **changes), signals, parallelism, form, destroy, exit_code)
    given = ChangeOptions(target, **changes, on_read=remember_bundle)
    if not destroy:
        given.read_files()

    async def work(session: Session) -> Exit:
        proposal = await session.stacks.plan(
            given.destroy_request() if destroy else await given.request(session)
        )
        saves = out and not proposal.plan.blockers
        if out and saves:
            session.stacks.save_plan(proposal, out)
        if report := _show(proposal, session.login, form):
            print_json(report)
        if saves:
            options = ["--plan", str(out), *(["--signal-url", signals.url] if signals.url else [])]
            say(styled(f"Saved. To apply it: {target.command('up', stack, *options)}"), err=form != "text")
        return _status([proposal.plan], exit_code)

    return with_engine(target, work, None if destroy else given.check_offline, signals=signals)


def _plan_all(
    given: "ChangeOptions",
    signals: Signals,
    parallelism: int | None,
    form: str,
    destroys: bool,
    exit_code: bool,
) -> Exit:
    from setpoint.cli.all_stacks import describe_all
    from setpoint.cli.session import with_engine
    from setpoint.client.all_stacks import AllStacks, first_target, read_all
    from setpoint.client.session import Session

    options = read_all(given, destroys=destroys)

    async def work(first: Session) -> Exit:
        await (
            stacks := await AllStacks.open(first, options, destroys=destroys, parallelism=parallelism)
        ).plan()
        if form == "text":
            describe_all(stacks, err=False)
        else:
            reports = {
                name: _show(each, stacks.sessions[name].login, form)
                for name, each in stacks.proposals.items()
            }
            if form == "json":
                print_json(reports)
        return _status([each.plan for each in stacks.proposals.values()], exit_code)

    return with_engine(first_target(given.target), work, signals=signals)


def _show(proposal: "Proposal", login: "Login", form: str) -> Json:
    """Print the plan, or else return its JSON."""
    from setpoint.cli.login_view import warn_of_overrides
    from setpoint.cli.markdown import plan_markdown
    from setpoint.cli.operations import describe_proposal
    from setpoint.engine.views.plans import login_report, plan_report

    if form == "text":
        describe_proposal(proposal, login, err=False)
        return None
    report_problems(proposal.problems)
    warn_of_overrides(login)
    if form == "markdown":
        say(plan_markdown(proposal.plan, login))
        return None
    return plan_report(proposal.plan) | {"needed": proposal.needed} | login_report(login)


def _show_saved(path: Path, stack: str | None, target: Target, form: str, exit_code: bool) -> Exit:
    """The plan is taken from the file's encrypted part, since anyone could edit the rest."""
    from setpoint.cli.markdown import plan_markdown
    from setpoint.cli.plan_view import show_plan
    from setpoint.engine.views.plans import login_report, plan_report
    from setpoint.engine.views.saved_plans import read_plan

    if not target.has_state:
        raise InvalidInput(f"{path} can be shown only with the state that it was saved with.")
    with target.open_store() as store:
        saved = read_plan(path, store.keyring)
    if stack not in (None, saved.request.stack):
        raise InvalidInput(f"{path} is a plan for stack {saved.request.stack}.")
    if form == "json":
        print_json(plan_report(saved.plan) | login_report(saved.login))
    elif form == "markdown":
        say(plan_markdown(saved.plan, saved.login))
    else:
        show_plan(saved.plan, saved.login)
        if not saved.plan.changes:
            say(f"No resource of stack {saved.request.stack} changes.")
    return _status([saved.plan], exit_code)


def _status(plans: Sequence["Plan"], exit_code: bool) -> Exit:
    if any(each.blockers for each in plans):
        return Exit.FAILED
    if exit_code and any(each.changes or each.outputs or each.protects for each in plans):
        return Exit.DRIFT
    is_unsure = any(drift.status == "unreadable" for each in plans for drift in each.drift)
    return Exit.FAILED if exit_code and is_unsure else Exit.DONE
