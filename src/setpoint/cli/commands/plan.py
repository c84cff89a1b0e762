from pathlib import Path
from typing import Any

import click

from setpoint.cli.options import (
    ChangeCommand,
    change_options,
    format_option,
    refuse_beside,
    signal_options,
    stack_argument,
    target_options,
)
from setpoint.cli.output import Exit, print_json, report_problems, say, styled
from setpoint.client.signals import Signals
from setpoint.client.target import Target


@click.command(cls=ChangeCommand)
@stack_argument
@change_options
@click.option("--out", type=Path, metavar="FILE", help="Save the plan, for `up --plan`.")
@click.option("--destroy", is_flag=True, help="Plan the stack's destruction instead.")
@signal_options
@target_options
@format_option
def plan(
    stack: str,
    out: Path | None,
    destroy: bool,
    signals: Signals,
    target: Target,
    as_json: bool,
    **changes: Any,
) -> Exit:
    """Show what `up` would change, and why.

    \b
    Examples:
      setpoint plan web -t web.yaml --parameter count=3
      setpoint plan web -t web.yaml --out web.plan
    """
    target.begin_login()
    from setpoint.cli.login_view import login_report, warn_of_overrides
    from setpoint.cli.operations import describe_proposal
    from setpoint.cli.requests import ChangeOptions
    from setpoint.cli.session import with_engine
    from setpoint.client.session import Session
    from setpoint.engine.preflight.proposals import Request
    from setpoint.engine.views.plans import plan_report

    given = None if destroy else ChangeOptions(stack, **changes)
    if given:
        given.read_files()
    else:
        refuse_beside("--destroy", {**changes, "out": out})

    async def work(session: Session) -> Exit:
        proposal = await session.stacks.plan(given.request(session) if given else Request(stack, None))
        saves = out and not proposal.plan.blockers
        if out and saves:
            session.stacks.save_plan(proposal, out)
        if as_json:
            report_problems(proposal.problems)
            warn_of_overrides(session.login)
            print_json(plan_report(proposal.plan) | {"needed": proposal.needed} | login_report(session.login))
        else:
            describe_proposal(proposal, session.login, err=False)
        if saves:
            options = ["--plan", str(out), *(["--signal-url", signals.url] if signals.url else [])]
            say(styled(f"Saved. To apply it: {target.command('up', stack, *options)}"), err=as_json)
        return Exit.FAILED if proposal.plan.blockers else Exit.DONE

    return with_engine(target, work, given.check_offline if given else None, signals=signals)
