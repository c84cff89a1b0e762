import click

from setpoint.cli.options import (
    format_option,
    lock_timeout_option,
    stack_argument,
    target_options,
    unneeded_yes,
)
from setpoint.cli.output import Exit
from setpoint.client.target import Target


@click.command()
@stack_argument
@click.argument("path", default="")
@unneeded_yes("the cloud is not changed")
@lock_timeout_option
@target_options
@format_option
def protect(stack: str, path: str, target: Target, as_json: bool) -> Exit:
    """Refuse whatever would delete, replace or rebuild a stack, or PATH and all below it.

    Protection is kept in the state, so it holds whatever the template says, and through the API too.

    \b
    Example:
      setpoint protect web database/data
    """
    from setpoint.cli.protection import set_protection
    from setpoint.engine.operations import protect as edits

    return set_protection(target, stack, path, edits.protect, as_json)
