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
def unprotect(stack: str, path: str, target: Target, as_json: bool) -> Exit:
    """Lift the protection that was given to a stack, or to PATH.

    Any other protection, above or below it, stays.

    \b
    Example:
      setpoint unprotect web database/data
    """
    from setpoint.cli.protection import set_protection
    from setpoint.engine.operations import protect as edits

    return set_protection(target, stack, path, edits.unprotect, as_json)
