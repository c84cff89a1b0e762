from pathlib import Path
from typing import TYPE_CHECKING

import click

from setpoint.cli.options import (
    format_option,
    policy_option,
    signal_options,
    stack_argument,
    target_options,
    yes_option,
)
from setpoint.cli.output import Exit, print_json, styled
from setpoint.client.signals import Signals
from setpoint.client.target import Target
from setpoint.model.problems import InvalidInput, SetpointError
from setpoint.model.values import Json

if TYPE_CHECKING:
    from setpoint.cli.operations import Dialogue
    from setpoint.engine.guests.signals import PreparedSignal, SignalTarget

_STORED = "The signal is stored, and is applied when the running operation has ended."


@click.command()
@stack_argument
@click.argument("path")
@click.option("--data", metavar="JSON", help="The signal's body.")
@click.option("--data-file", type=Path, metavar="FILE", help="A file that has the body.")
@signal_options
@policy_option
@yes_option
@target_options
@format_option
def signal(
    stack: str,
    path: str,
    data: str | None,
    data_file: Path | None,
    signals: Signals,
    yes: bool,
    target: Target,
    as_json: bool,
) -> Exit:
    """Clear a hook, apply a scaling policy, run a workflow, or answer for a guest.

    With no body, it clears the hook at which the resource waits. Scaling shows its plan and asks.

    \b
    Examples:
      setpoint signal web servers/0
      setpoint signal web scale_up --yes
      setpoint signal web handle --data '{"status": "SUCCESS", "data": "by hand"}'
    """
    from setpoint.cli.operations import Dialogue
    from setpoint.cli.session import with_engine
    from setpoint.client.session import Session
    from setpoint.engine.guests.hooks import awaited
    from setpoint.model.callbacks import SignalRefused
    from setpoint.model.operations import Act

    body = _read_body(data, data_file)

    async def work(session: Session) -> Exit:
        dialogue, signal_target = (
            Dialogue(session, stack, as_json, yes),
            session.stacks.signal_target(stack, path),
        )
        hook = next(iter(awaited(signal_target.instance)), None) if body is None else None
        try:
            prepared = signal_target.consider({"unset_hook": hook} if hook else body)
            if prepared.operation and isinstance(prepared.operation.action, Act):
                return await _act(dialogue, path, signal_target, prepared)
            if prepared.operation:
                return await _scale(dialogue, path, signal_target, prepared)
            signal_target.accept(prepared)
        except SignalRefused as error:
            raise InvalidInput(str(error)) from None
        if not prepared.sent:
            return _told(
                dialogue, f"{path} is not waiting for a signal, so this one has no effect.", stored=False
            )
        return _told(
            dialogue, f"The hook {hook} of {path} is cleared." if hook else f"{path} has the signal."
        )

    return with_engine(target, work, signals=signals)


def _read_body(data: str | None, file: Path | None) -> Json:
    from setpoint.api.bodies import MAX_SIGNAL_BYTES, read_signal
    from setpoint.api.errors import Refused

    if data is not None and file:
        raise InvalidInput("Give either --data or --data-file, not both.")
    try:
        if file is None:
            return read_signal((data or "").encode(errors="surrogateescape"))
        with file.open("rb") as stream:
            if (body := read_signal(stream.read(MAX_SIGNAL_BYTES + 1))) is None:
                raise InvalidInput(f"{file} has no body in it.")
            return body
    except OSError as error:
        raise InvalidInput(f"Cannot read {file}: {error.strerror}.") from None
    except Refused as refusal:
        raise InvalidInput(f"{file or '--data'}: {refusal.message}") from None


async def _act(
    dialogue: "Dialogue", path: str, signal_target: "SignalTarget", prepared: "PreparedSignal"
) -> Exit:
    with dialogue.following(None):
        result = await dialogue.session.stacks.scale(dialogue.stack, lambda: signal_target.accept(prepared))
    if result is None:
        return _told(dialogue, _STORED)
    if not result.succeeded:
        reasons = "; ".join(f"{each}: {why}" for each, why in result.failures.items())
        raise SetpointError(f"The signal was not carried out. {reasons}".rstrip())
    return _told(dialogue, f"{path} has the signal.")


async def _scale(
    dialogue: "Dialogue", path: str, signal_target: "SignalTarget", prepared: "PreparedSignal"
) -> Exit:
    from setpoint.cli.plan_view import show_plan
    from setpoint.model.groups import NoAdjustment

    stacks, plan = dialogue.session.stacks, None
    assert prepared.operation
    if repeated := stacks.interrupted_scaling(dialogue.stack, path):
        dialogue.say(
            styled(f"An earlier signal to {path} was interrupted. Finishing it instead of sending this one.")
        )
    else:
        try:
            plan = await stacks.plan_scaling(prepared.operation)
        except NoAdjustment as why:
            return _told(dialogue, f"No scaling: {why}.", stored=False)
        show_plan(plan, dialogue.session.login, err=dialogue.as_json)
        if plan.blockers:
            raise SetpointError("The plan is blocked, so nothing was changed.")
        dialogue.ask(plan, "Scale the group")
    with dialogue.following(plan):
        result = await stacks.scale(
            dialogue.stack, lambda: None if repeated else signal_target.accept(prepared)
        )
    if result is None:
        return _told(dialogue, _STORED)
    return dialogue.conclude(result) if not result.succeeded else _told(dialogue, "The group is scaled.")


def _told(dialogue: "Dialogue", text: str, *, stored: bool = True) -> Exit:
    dialogue.say(styled(text))
    if dialogue.as_json:
        print_json({"stack_name": dialogue.stack, "succeeded": True, "changed": stored, "message": text})
    return Exit.DONE
