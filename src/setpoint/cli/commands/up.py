from pathlib import Path
from typing import Any

import click

from setpoint.cli.options import (
    ChangeCommand,
    change_options,
    check_stack_or_all,
    format_option,
    locking_options,
    policy_option,
    refuse_beside,
    refuse_beside_all,
    signal_options,
    stack_or_all,
    target_options,
    yes_option,
)
from setpoint.cli.output import Exit, remember_bundle
from setpoint.client.signals import Signals
from setpoint.client.target import Target


@click.command(cls=ChangeCommand)
@stack_or_all
@change_options
@click.option(
    "--plan",
    "saved",
    type=Path,
    metavar="FILE",
    help="Apply exactly this saved plan, or refuse if it is stale.",
)
@policy_option
@locking_options
@yes_option
@signal_options
@target_options
@format_option
def up(
    stack: str | None,
    all_stacks: bool,
    parallelism: int | None,
    saved: Path | None,
    yes: bool,
    signals: Signals,
    target: Target,
    as_json: bool,
    **changes: Any,
) -> Exit:
    """Create or update a stack, or finish doing so.

    It shows the plan and asks first. A stack that the stacks file names needs no template.

    \b
    Examples:
      setpoint up web -t web.yaml -e production.yaml --os-cloud mine
      setpoint up web --existing --parameter count=3 --yes
      setpoint up --all --lock-timeout 10
    """
    check_stack_or_all(stack, all_stacks, parallelism)
    if stack is not None:
        target.begin_login()
    from setpoint.cli.operations import Dialogue
    from setpoint.cli.session import with_engine
    from setpoint.client.requests import ChangeOptions
    from setpoint.client.session import Session

    if stack is None:
        from setpoint.cli.all_stacks import change_all

        refuse_beside_all(changes, saved=saved)
        return change_all(
            ChangeOptions(target, **changes), signals, parallelism, destroys=False, yes=yes, as_json=as_json
        )
    given = ChangeOptions(target, **changes, on_read=remember_bundle)
    if saved:
        refuse_beside("--plan", changes | {"supersede": target.supersede})
    else:
        given.read_files()

    async def work(session: Session) -> Exit:
        stacks, dialogue = session.stacks, Dialogue(session, stack, as_json, yes)
        await dialogue.wait()
        proposal = await (
            stacks.load_plan(stack, saved) if saved else stacks.plan(await given.request(session))
        )
        return await dialogue.apply(proposal, exactly=bool(saved), renew=lambda: given.request(session))

    return with_engine(target, work, None if saved else given.check_offline, signals=signals)
