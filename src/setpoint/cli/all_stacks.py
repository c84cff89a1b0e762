"""`--all` as the user sees it: the plans one after another, one question, and each stack's end."""

from setpoint.cli.interrupts import stopping_in_order
from setpoint.cli.login_view import place_of
from setpoint.cli.operations import Dialogue, describe_proposal, require_approval
from setpoint.cli.output import Exit, counted, print_json, say
from setpoint.cli.progress import Progress
from setpoint.cli.session import with_engine
from setpoint.client.all_stacks import AllStacks, first_target, read_all
from setpoint.client.requests import ChangeOptions
from setpoint.client.session import Session
from setpoint.client.signals import Signals
from setpoint.engine.apply.execution import Result
from setpoint.engine.operations.queue import StackBusy
from setpoint.model.problems import SetpointError


def change_all(
    given: ChangeOptions,
    signals: Signals,
    parallelism: int | None,
    *,
    destroys: bool,
    yes: bool,
    as_json: bool,
) -> Exit:
    options = read_all(given, destroys=destroys)

    async def work(first: Session) -> Exit:
        stacks = await AllStacks.open(first, options, destroys=destroys, parallelism=parallelism)
        dialogues = {name: Dialogue(session, name, as_json) for name, session in stacks.sessions.items()}
        for name, dialogue in dialogues.items():
            try:
                await dialogue.wait()
            except StackBusy as error:
                raise StackBusy(f"Stack {name}: {error}") from None
        await stacks.plan()
        describe_all(stacks, err=as_json)
        if stacks.is_blocked:
            raise SetpointError("A plan is blocked, so nothing was changed.")
        results: dict[str, Result | None] = dict.fromkeys(options)
        if needed := {name: each.plan for name, each in stacks.proposals.items() if each.needed}:
            logins = {place_of(login): login for login in (stacks.sessions[name].login for name in needed)}
            question = f"{'Destroy' if destroys else 'Apply these plans to'} {counted(len(needed), 'stack')}"
            login = next(iter(logins.values())) if len(logins) == 1 else None
            require_approval(
                list(needed.values()),
                question if login else f"{question} in {len(logins)} projects",
                yes,
                login,
            )
            for name, session in stacks.sessions.items():
                session.stacks.listener = Progress(name, err=as_json, among_others=True)
            again = given.target.command("destroy" if destroys else "up", "--all")
            with stopping_in_order(lambda: stacks.interrupt("stopped by a signal"), again):
                results = await stacks.apply()
        for name, result in results.items():
            if result:
                dialogues[name].tell(result, briefly=True)
        if as_json:
            print_json({name: dialogues[name].report(result) for name, result in results.items()})
        return (
            Exit.DONE
            if all(result is None or result.succeeded for result in results.values())
            else Exit.FAILED
        )

    return with_engine(first_target(given.target), work, signals=signals)


def describe_all(stacks: AllStacks, *, err: bool) -> None:
    for name, proposal in stacks.proposals.items():
        describe_proposal(proposal, stacks.sessions[name].login, err=err)
        say(err=err)
    changing = sum(each.needed for each in stacks.proposals.values())
    losing = [
        name
        for name, each in stacks.proposals.items()
        if any(change.data_loss for change in each.plan.changes)
    ]
    loss = f"; DATA LOSS in {', '.join(losing)}" if losing else ""
    say(f"{changing:,} of {counted(len(stacks.options), 'stack')} to change{loss}.", err=err)
