import sys
from collections.abc import Sequence

import click

from setpoint.cli.approval import require_yes
from setpoint.cli.interrupts import ending_at_once
from setpoint.cli.options import format_option, parameter_options, target_options, yes_option
from setpoint.cli.output import Exit, print_json, say, styled
from setpoint.client.target import Target


@click.command("import")
@click.argument("stack")
@click.option("--from-heat", metavar="HEAT_STACK", required=True, help="Its name or id in Heat.")
@parameter_options
@yes_option
@target_options
@format_option
def import_(
    stack: str,
    from_heat: str,
    parameters: Sequence[str],
    parameter_files: Sequence[str],
    yes: bool,
    target: Target,
    as_json: bool,
) -> Exit:
    """Take over a running stack from Heat.

    Neither the cloud nor Heat is changed. Heat does not reveal hidden parameters, so give them as options or
    when asked.

    \b
    Example:
      setpoint import web --from-heat web --parameter-file db_password=secret.txt
    """
    from setpoint.cli.plan_view import show_plan
    from setpoint.cli.session import with_engine
    from setpoint.client.inputs import read_parameters
    from setpoint.client.session import Session
    from setpoint.engine.views.plans import login_report, plan_report

    given = read_parameters(parameters, parameter_files, "")

    async def work(session: Session) -> Exit:
        source = await session.stacks.read_from_heat(stack, from_heat)
        source.check_given(given)
        asked = _ask([name for name in source.hidden if name not in given])
        found = await session.stacks.plan_import(stack, source, given | asked)
        show_plan(found.plan, session.login, err=as_json)
        require_yes(f"Take over Heat's stack {source.stack.name}?", yes, session.login)
        await session.stacks.apply_import(found)
        say(f"Imported as stack {stack}. Next, check the plan with your own files.", err=as_json)
        warning = (
            "Heat still has the stack: deleting or updating it there would delete or change these objects."
        )
        say(styled(warning, "yellow", bold=True), err=as_json)
        say("To remove the stack from Heat safely, see docs/moving-from-heat.md.", err=as_json)
        if as_json:
            print_json(plan_report(found.plan) | login_report(session.login))
        return Exit.DONE

    return with_engine(target, work)


def _ask(names: Sequence[str]) -> dict[str, str]:
    """Prompt for hidden parameters. With no terminal they stay missing, and the engine reports them."""
    if sys.stdin is None or not sys.stdin.isatty():
        return {}
    with ending_at_once():
        return {
            name: click.prompt(
                f"Hidden parameter {styled(name)}", default="", show_default=False, hide_input=True, err=True
            )
            for name in names
        }
