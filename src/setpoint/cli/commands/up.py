from pathlib import Path
from typing import Any

import click

from setpoint.cli.options import (
    ChangeCommand,
    change_options,
    format_option,
    refuse_beside,
    signal_options,
    stack_argument,
    target_options,
    yes_option,
)
from setpoint.cli.output import Exit
from setpoint.client.signals import Signals
from setpoint.client.target import Target


@click.command(cls=ChangeCommand)
@stack_argument
@change_options
@click.option(
    "--plan",
    "saved",
    type=Path,
    metavar="FILE",
    help="Apply exactly this saved plan, or refuse if it is stale.",
)
@yes_option
@signal_options
@target_options
@format_option
def up(
    stack: str, saved: Path | None, yes: bool, signals: Signals, target: Target, as_json: bool, **changes: Any
) -> Exit:
    """Create or update a stack, or finish doing so.

    It shows the plan and asks first. An operation that is running on the stack is superseded.

    \b
    Examples:
      setpoint up web -t web.yaml -e production.yaml --os-cloud mine
      setpoint up web --existing --parameter count=3 --yes
    """
    target.begin_login()
    from setpoint.cli.operations import Dialogue
    from setpoint.cli.requests import ChangeOptions
    from setpoint.cli.session import with_engine
    from setpoint.client.session import Session

    given = ChangeOptions(stack, **changes)
    if saved:
        refuse_beside("--plan", changes)
    else:
        given.read_files()

    async def work(session: Session) -> Exit:
        stacks = session.stacks
        proposal = await (stacks.load_plan(stack, saved) if saved else stacks.plan(given.request(session)))
        return await Dialogue(session, stack, as_json, yes).apply(proposal, exactly=bool(saved))

    return with_engine(target, work, None if saved else given.check_offline, signals=signals)
