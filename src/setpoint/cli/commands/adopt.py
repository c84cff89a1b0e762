from collections.abc import Sequence

import click

from setpoint.cli.options import (
    format_option,
    lock_timeout_option,
    stack_argument,
    target_options,
    template_options,
    yes_option,
)
from setpoint.cli.output import Exit, remember_bundle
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
    template: str | None,
    environments: Sequence[str],
    parameters: Sequence[str],
    parameter_files: Sequence[str],
    yes: bool,
    target: Target,
    as_json: bool,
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
    from setpoint.client.checking import check_offline
    from setpoint.client.inputs import read_bundle
    from setpoint.client.session import Session
    from setpoint.engine.operations import adoption

    async def work(session: Session) -> Exit:
        bundle = None
        if template or environments or parameters or parameter_files:
            stored = session.stacks.stored_bundle(stack) if session.stacks.root(stack).revision_id else None
            bundle = read_bundle(template, environments, parameters, parameter_files, existing=stored)
            check_offline(remember_bundle(bundle))
        return await Dialogue(session, stack, as_json, yes).edit(
            lambda engine: adoption.adopt(engine, path, physical_id, bundle),
            f"Adopted {path}. `plan` shows what it takes to match the template.",
            may_start=bool(template),
        )

    return with_engine(target, work)
