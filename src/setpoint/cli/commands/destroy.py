import click

from setpoint.cli.options import (
    format_option,
    signal_options,
    stack_argument,
    target_options,
    timeout_option,
    yes_option,
)
from setpoint.cli.output import Exit
from setpoint.client.signals import Signals
from setpoint.client.target import Target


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
    from setpoint.cli.session import with_engine
    from setpoint.client.session import Session
    from setpoint.engine.preflight.proposals import Request

    async def work(session: Session) -> Exit:
        request = Request(stack, None, timeout_minutes=timeout or Request.timeout_minutes)
        return await Dialogue(session, stack, as_json, yes).apply(await session.stacks.plan(request))

    return with_engine(target, work, signals=signals)
