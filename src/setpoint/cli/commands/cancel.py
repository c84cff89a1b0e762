from dataclasses import replace

import click

from setpoint.cli.options import (
    format_option,
    policy_option,
    signal_options,
    stack_argument,
    target_options,
    yes_option,
)
from setpoint.cli.output import Exit, styled
from setpoint.client.signals import Signals
from setpoint.client.target import Target
from setpoint.model.problems import SetpointError


@click.command()
@stack_argument
@click.option("--rollback", is_flag=True, help="Then go back to the last good template. This asks first.")
@policy_option
@yes_option
@signal_options
@target_options
@format_option
def cancel(stack: str, rollback: bool, yes: bool, signals: Signals, target: Target, as_json: bool) -> Exit:
    """Stop a running operation.

    What is done stays, unless --rollback is given here or was given to `up`.

    \b
    Examples:
      setpoint cancel web
      setpoint cancel web --rollback
    """
    from setpoint.cli.operations import Dialogue, describe_proposal
    from setpoint.cli.session import with_engine
    from setpoint.client.session import Session
    from setpoint.engine.preflight.requests import Request
    from setpoint.model.reasons import ReasonCode
    from setpoint.model.records import Status, Verb

    async def work(session: Session) -> Exit:
        dialogue, root = Dialogue(session, stack, as_json, yes), session.stacks.require(stack)
        if rollback and root.status is not Status.COMPLETE and root.verb in (Verb.CREATE, Verb.UPDATE):
            good = session.store.revision(root.good_revision_id) if root.good_revision_id else None
            way_back = await session.stacks.plan(Request(stack, good, rolling_back=True))
            if way_back.plan.changes:
                describe_proposal(replace(way_back, problems=()), session.login, err=as_json)
            if objections := await session.stacks.policy_objections(way_back.plan):
                raise SetpointError(f"Nothing was stopped. Cancel it without --rollback. {objections[0]}")
            dialogue.ask(way_back.plan, f"Roll stack {stack} back")
        with dialogue.following():
            result = await session.stacks.cancel(stack, rollback=rollback)
        if result is None:
            dialogue.say(styled(f"Stack {stack} has no operation to cancel."))
            return dialogue.unchanged()
        if result.state == "ROLLBACK_COMPLETE" or result.reason_code == ReasonCode.CANCELLED:
            return dialogue.cancelled(result)
        if result.succeeded:
            dialogue.say(styled("The scaling is stopped. The next signal or update finishes it."))
            return dialogue.unchanged()
        return dialogue.conclude(result)

    return with_engine(target, work, signals=signals)
