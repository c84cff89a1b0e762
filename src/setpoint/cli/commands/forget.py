import click

from setpoint.cli.options import (
    format_option,
    lock_timeout_option,
    stack_argument,
    target_options,
    yes_option,
)
from setpoint.cli.output import Exit
from setpoint.client.target import Target


@click.command()
@stack_argument
@click.argument("path")
@yes_option
@lock_timeout_option
@target_options
@format_option
def forget(stack: str, path: str, yes: bool, target: Target, as_json: bool) -> Exit:
    """Stop managing a resource, and leave it in the cloud.

    \b
    Example:
      setpoint forget web servers/0/volume
    """
    from setpoint.cli.operations import Dialogue
    from setpoint.cli.session import with_engine
    from setpoint.client.session import Session
    from setpoint.engine.operations import edits

    async def work(session: Session) -> Exit:
        return await Dialogue(session, stack, as_json, yes).edit(
            lambda engine: edits.forget(engine, path),
            f"Forgot {path}. Take it out of the template too, or the next `up` makes a new one.",
        )

    return with_engine(target, work)
