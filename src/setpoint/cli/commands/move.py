from typing import Any

import click

from setpoint.cli.options import (
    format_option,
    lock_timeout_option,
    stack_argument,
    target_options,
    template_options,
    yes_option,
)
from setpoint.cli.output import Exit
from setpoint.client.target import Target


@click.command()
@stack_argument
@click.argument("old_path")
@click.argument("new_path")
@template_options
@yes_option
@lock_timeout_option
@target_options
@format_option
def move(
    stack: str,
    old_path: str,
    new_path: str,
    yes: bool,
    target: Target,
    as_json: bool,
    **inputs: Any,
) -> Exit:
    """Rename a resource, with no change in the cloud.

    To move it into a nested stack or a group that does not exist yet, give the new template with -t.

    \b
    Example:
      setpoint move web network backend_network
    """
    from setpoint.cli.operations import Dialogue
    from setpoint.cli.session import with_engine
    from setpoint.client.session import Session
    from setpoint.engine.operations import declared_edits, edits

    async def work(session: Session) -> Exit:
        dialogue = Dialogue(session, stack, as_json, yes)
        bundle = dialogue.edited_bundle(inputs)
        advice = (
            "Give that template to the next `up`."
            if bundle
            else "Rename it in the template too, before the next `up`."
        )
        return await dialogue.edit(
            lambda engine: (
                declared_edits.move_into(engine, old_path, new_path, bundle)
                if bundle
                else edits.move(engine, old_path, new_path)
            ),
            f"Moved {old_path} to {new_path}. {advice}",
        )

    return with_engine(target, work)
