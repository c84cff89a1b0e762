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
@click.argument("path")
@click.argument("physical_id", metavar="ID")
@template_options
@yes_option
@lock_timeout_option
@target_options
@format_option
def adopt(
    stack: str,
    path: str,
    physical_id: str,
    yes: bool,
    target: Target,
    as_json: bool,
    **inputs: Any,
) -> Exit:
    """Manage an existing cloud object as a resource.

    The cloud is not changed. It shows where the object differs from the template. If the stack does not
    exist yet, or its stored template lacks PATH, give a template that has it with -t.

    \b
    Example:
      setpoint adopt web data 0b3c6f0e-6f0a-4c57-9d1e-2f4a8c1d7e55 -t web.yaml
    """
    from setpoint.cli.operations import Dialogue
    from setpoint.cli.session import with_engine
    from setpoint.client.session import Session
    from setpoint.engine.operations import adoption

    async def work(session: Session) -> Exit:
        dialogue = Dialogue(session, stack, as_json, yes)
        bundle = dialogue.edited_bundle(inputs)
        return await dialogue.edit(
            lambda engine: adoption.adopt(engine, path, physical_id, bundle),
            f"Adopted {path}. `plan` shows what it takes to match the template.",
            may_start=bool(inputs["template"]),
        )

    return with_engine(target, work)
