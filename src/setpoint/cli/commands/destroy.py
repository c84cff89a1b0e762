import click

from setpoint.cli.options import format_option, stack_argument, target_options, timeout_option, yes_option
from setpoint.cli.output import Exit
from setpoint.cli.signals import Signals, signal_options
from setpoint.cli.target import Target


@click.command()
@stack_argument
@timeout_option
@yes_option
@signal_options
@target_options
@format_option
def destroy(
    stack: str, timeout: float | None, yes: bool, signals: Signals, target: Target, as_json: bool
) -> Exit:
    """Delete a stack and all that it made.

    It shows the plan and asks first. An operation that is running on the stack is superseded.

    \b
    Example:
      setpoint destroy web
    """
    target.begin_login()
    from setpoint.cli.operations import Dialogue
    from setpoint.cli.session import Session, with_engine
    from setpoint.engine.planning.proposals import Request

    async def work(session: Session) -> Exit:
        request = Request(stack, None, timeout_minutes=timeout or Request.timeout_minutes)
        return await Dialogue(session, stack, as_json, yes).apply(await session.stacks.plan(request))

    return with_engine(target, work, signals=signals)
