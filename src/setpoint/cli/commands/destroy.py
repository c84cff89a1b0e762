import click

from setpoint.cli.options import (
    check_stack_or_all,
    format_option,
    locking_options,
    policy_option,
    signal_options,
    stack_or_all,
    target_options,
    timeout_option,
    yes_option,
)
from setpoint.cli.output import Exit
from setpoint.client.signals import Signals
from setpoint.client.target import Target


@click.command()
@stack_or_all
@timeout_option
@click.option(
    "--ignore-existing",
    is_flag=True,
    help="Go on although objects of the stack that the state does not know will stay.",
)
@policy_option
@locking_options
@yes_option
@signal_options
@target_options
@format_option
def destroy(
    stack: str | None,
    all_stacks: bool,
    parallelism: int | None,
    timeout: float | None,
    ignore_existing: bool,
    yes: bool,
    signals: Signals,
    target: Target,
    as_json: bool,
) -> Exit:
    """Delete a stack and all that it made.

    It shows the plan and asks first. It refuses a stack that is protected, or whose outputs are in use.

    \b
    Example:
      setpoint destroy web
    """
    check_stack_or_all(stack, all_stacks, parallelism)
    if stack is not None:
        target.begin_login()
    from setpoint.cli.operations import Dialogue
    from setpoint.cli.session import with_engine
    from setpoint.client.requests import ChangeOptions
    from setpoint.client.session import Session

    given = ChangeOptions(target, timeout=timeout, ignore_existing=ignore_existing)
    if stack is None:
        from setpoint.cli.all_stacks import change_all

        return change_all(given, signals, parallelism, destroys=True, yes=yes, as_json=as_json)

    async def work(session: Session) -> Exit:
        await (dialogue := Dialogue(session, stack, as_json, yes)).wait()
        return await dialogue.apply(await session.stacks.plan(given.destroy_request()))

    return with_engine(target, work, signals=signals)
