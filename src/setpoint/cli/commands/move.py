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
@click.argument("old_path")
@click.argument("new_path")
@yes_option
@lock_timeout_option
@target_options
@format_option
def move(stack: str, old_path: str, new_path: str, yes: bool, target: Target, as_json: bool) -> Exit:
    """Rename a resource, with no change in the cloud.

    \b
    Example:
      setpoint move web network backend_network
    """
    from setpoint.cli.operations import Dialogue
    from setpoint.cli.session import with_engine
    from setpoint.client.session import Session
    from setpoint.engine.operations import edits

    async def work(session: Session) -> Exit:
        return await Dialogue(session, stack, as_json, yes).edit(
            lambda engine: edits.move(engine, old_path, new_path),
            f"Moved {old_path} to {new_path}. Rename it in the template too, before the next `up`.",
        )

    return with_engine(target, work)
