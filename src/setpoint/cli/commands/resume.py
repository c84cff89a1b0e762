import click

from setpoint.cli.options import (
    format_option,
    lock_timeout_option,
    signal_options,
    stack_argument,
    target_options,
    unneeded_yes,
)
from setpoint.cli.output import Exit, styled
from setpoint.client.signals import Signals
from setpoint.client.target import Target


@click.command()
@stack_argument
@unneeded_yes("the plan is approved already")
@lock_timeout_option
@signal_options
@target_options
@format_option
def resume(stack: str, signals: Signals, target: Target, as_json: bool) -> Exit:
    """Carry on an interrupted or failed operation.

    It uses the stored template, and destroys nothing beyond the plan that was approved.

    \b
    Example:
      setpoint resume web
    """
    target.begin_login()
    from setpoint.cli.operations import Dialogue
    from setpoint.cli.session import with_engine
    from setpoint.client.session import Session

    async def work(session: Session) -> Exit:
        dialogue = Dialogue(session, stack, as_json)
        with dialogue.following():
            result = await session.stacks.resume(stack)
        if result:
            return dialogue.conclude(result)
        dialogue.say(styled(f"Stack {stack} has nothing to resume."))
        return dialogue.unchanged()

    return with_engine(target, work, signals=signals)
