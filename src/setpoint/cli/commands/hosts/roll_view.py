"""The plan of a roll and its result, as text or JSON."""

from collections import Counter
from datetime import UTC, datetime

from setpoint.cli.commands.hosts.session import report
from setpoint.cli.login_view import show_login
from setpoint.cli.output import Exit, counted, print_json, say, styled
from setpoint.cli.tables import show_table
from setpoint.engine.views.plans import login_report
from setpoint.hosts.roll.controller import Roll
from setpoint.hosts.roll.plan import RollPlan
from setpoint.hosts.roll.status import RollSpec, Stage
from setpoint.hosts.spec import Policy
from setpoint.model.cloud import Login
from setpoint.model.problems import first_few


def show_roll(plan: RollPlan, spec: RollSpec, login: Login, *, err: bool) -> None:
    def note(label: str, names: list[str], colour: str | None = None) -> None:
        if names:
            say(styled(f"{label}: {first_few(names)}.", colour), err=err)

    show_login(login, err=err)
    servers, began = plan.batches.servers, datetime.fromtimestamp(plan.status.began_at, UTC)
    note(f"Finished since this roll began, at {began:%Y-%m-%d %H:%M}Z", plan.finished)
    note("Carried on from where they stopped", plan.begun)
    again = "if they pass now" if spec.check else "unchecked, since no --check is given"
    note(f"Failed before, and enabled {again}", plan.failed, "yellow")
    note("Begun by another roll", [f"{name} ({id})" for name, id in plan.taken_over.items()], "red")
    note("Left out by --skip-if", plan.skipped)
    note(
        "Left out, and not rolled",
        [f"{name} is {cause}" for name, cause in plan.unavailable.items()],
        "yellow",
    )
    moves = Counter(each.host for each in servers if each.destination)
    if plan.batches.batches:
        rows = (
            (str(number), str(sum(moves[name] for name in batch)), " ".join(batch))
            for number, batch in enumerate(plan.batches.batches, 1)
        )
        show_table(("BATCH", "MOVES", "HOSTS"), rows, err=err)
        moved = len({each.id for each in servers if each.destination})
        say(f"\n{counted(moves.total(), 'move')} of {counted(moved, 'server')}.", err=err)
        say(styled(f"The hooks' output is kept in {spec.run.folder}."), err=err)
    for label, chosen in {
        "Stopped while their host is rolled": [each for each in servers if each.method == Policy.STOP],
        "Rebooted by a cold migration": [
            e for e in servers if (e.method, e.status) == (Policy.COLD, "ACTIVE")
        ],
        "Unchecked, so only Nova can tell whether they can move": [
            each for each in servers if each.unchecked
        ],
    }.items():
        note(label, list({each.id: each.name for each in chosen}.values()), "yellow")
    for name, reason in plan.batches.blocked.items():
        say(f"{styled('blocked:', 'red', bold=True)} {styled(f'{name}: {reason}')}.", err=err)


def print_roll(plan: RollPlan, login: Login) -> None:
    servers = plan.batches.servers
    moves = [
        {
            "server": each.id,
            "name": each.name,
            "from": each.host,
            "to": each.destination,
            "unchecked": each.unchecked,
        }
        for each in servers
        if each.destination
    ]
    stopped = [{"server": e.id, "name": e.name, "host": e.host} for e in servers if e.method == Policy.STOP]
    left_out = {"finished": plan.finished, "skipped": plan.skipped, "unavailable": plan.unavailable}
    found = {
        "batches": plan.batches.batches,
        "moves": moves,
        "stopped": stopped,
        "blocked": plan.batches.blocked,
    }
    print_json(found | left_out | login_report(login))


def report_roll(roll: Roll, plan: RollPlan, spec: RollSpec, as_json: bool) -> Exit:
    left = [name for name in (*plan.begun, *plan.pending) if plan.status.stage(name) is not Stage.DONE]
    status = report(
        list(roll.outcomes.values()),
        as_json,
        remaining=[*left, *plan.unavailable],
        skipped=plan.skipped,
        unavailable=plan.unavailable,
        stopped_by=roll.stopped_by or None,
        logs=str(spec.run.folder),
    )
    if left:
        cause = f"{roll.stopped_by}. " if roll.stopped_by else ""
        summary = f"{cause}{counted(len(left), 'host')} left: {first_few(left)}. The same command carries on."
        say(styled(summary, "red"), err=True)
    elif plan.unavailable:
        names = first_few(list(plan.unavailable))
        advice = "Once they are back, the same command rolls only them. --skip-if can leave them out."
        say(styled(f"Not rolled, since they are out of service: {names}. {advice}", "red"), err=True)
    elif not roll.outcomes:
        say("There is nothing to roll.", err=as_json)
    return Exit.FAILED if left else status
