"""The commands about a fleet's capacity: rebalance and check."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from setpoint.cli.commands.hosts.options import (
    eviction_of,
    exclusion_options,
    pace_options,
    selection_options,
)
from setpoint.cli.options import format_option, target_options, timeout_option, yes_option
from setpoint.cli.output import Exit, counted, print_json, say, styled
from setpoint.client.target import Target
from setpoint.model.cloud import Cloud
from setpoint.model.problems import first_few

if TYPE_CHECKING:
    from setpoint.hosts.capacity.balance import Transfer
    from setpoint.hosts.capacity.spare import Verdict
    from setpoint.hosts.selection import Selection


@click.command()
@selection_options(required=False)
@click.option("--dry-run", is_flag=True, help="Only show the moves.")
@exclusion_options
@pace_options
@timeout_option
@yes_option
@target_options
@format_option
def rebalance(
    selection: "Selection",
    dry_run: bool,
    timeout: float | None,
    yes: bool,
    target: Target,
    as_json: bool,
    **options: Any,
) -> Exit:
    """Even out the hosts' allocations, with as few live migrations as it can.

    Servers stay in their zone, and among the chosen hosts.

    \b
    Example:
      setpoint hosts rebalance --zone az1 --dry-run
    """
    from setpoint.cli.approval import require_yes
    from setpoint.cli.commands.hosts.session import as_admin, report, running
    from setpoint.cli.login_view import show_login
    from setpoint.engine.views.plans import login_report
    from setpoint.hosts import checks, nova
    from setpoint.hosts.capacity.balance import balance, evictions_of
    from setpoint.hosts.capacity.survey import survey

    pace = eviction_of(options)

    async def work(cloud: Cloud) -> Exit:
        hosts = await selection.resolve(await nova.admin_services(cloud), cloud)
        servers = await checks.server_ids(options["servers"], hosts, cloud)
        moving = replace(
            pace, skip_servers=servers, skip_projects=await checks.project_ids(options["projects"], cloud)
        )
        rounds = balance(await survey(cloud, hosts), hosts, moving)
        transfers = [each for moves in rounds for each in moves]
        show_login(cloud.login, err=as_json)
        _show_transfers(transfers, err=as_json)
        planned = [
            {
                "server": server.id,
                "name": server.record["name"],
                "from": source,
                "to": to,
                "unchecked": server.unchecked,
            }
            for server, source, to in transfers
        ]
        if dry_run:
            if as_json:
                print_json({"moves": planned} | login_report(cloud.login))
            return Exit.DONE
        outcomes = []
        if transfers:
            require_yes(f"Make {counted(len(transfers), 'move')}?", yes, cloud.login)
            sources = list(dict.fromkeys(each.source for each in transfers))
            with running(target, cloud, timeout) as runner, runner.holding(sources):
                outcomes = [
                    await runner.move(spec) for moves in rounds for spec in evictions_of(moves, moving)
                ]
        return report(outcomes, as_json, moves=planned)

    return as_admin(target, work)


def _show_transfers(transfers: Sequence["Transfer"], *, err: bool) -> None:
    from setpoint.cli.tables import show_table

    rows = [
        (server.record["name"], server.id, source, to, ", ".join(server.unchecked))
        for server, source, to in transfers
    ]
    if rows:
        show_table(("SERVER", "ID", "FROM", "TO", "UNCHECKED"), rows, err=err)
    else:
        say("No move would make the hosts more even.", err=err)


@click.command()
@selection_options(required=False)
@click.option(
    "--lose",
    type=click.IntRange(1),
    metavar="N",
    default=1,
    show_default=True,
    help="How many hosts fail at once.",
)
@click.option(
    "--allow-unchecked", is_flag=True, help="Pass although some servers need what only Nova can judge."
)
@target_options
@format_option
def check(selection: "Selection", lose: int, allow_unchecked: bool, target: Target, as_json: bool) -> Exit:
    """Exit with 1 unless any N of these hosts can be lost, with room on the others for their servers.

    \b
    Example:
      setpoint hosts check --lose 2
    """
    from setpoint.cli.commands.hosts.session import as_admin
    from setpoint.hosts import nova
    from setpoint.hosts.capacity import spare
    from setpoint.hosts.capacity.survey import survey

    async def work(cloud: Cloud) -> "Verdict":
        hosts = await selection.resolve(await nova.admin_services(cloud), cloud)
        return spare.check(await survey(cloud, hosts), hosts, lose)

    verdict = as_admin(target, work)
    passed = verdict.enough and (allow_unchecked or not verdict.unchecked)
    _show_verdict(verdict, lose, passed=passed, err=as_json)
    if as_json:
        shortages = [
            {
                "hosts": each.hosts,
                "servers": [
                    {"id": s.id, "name": s.record["name"], "obstacle": why} for s, why in each.servers
                ],
            }
            for each in verdict.shortages
        ]
        unchecked = [
            {"id": s.id, "name": s.record["name"], "unchecked": s.unchecked} for s in verdict.unchecked
        ]
        found = {"has_room": verdict.enough, "complete": verdict.complete}
        print_json({"lose": lose, **found, "shortages": shortages, "unchecked": unchecked})
    return Exit.DONE if passed else Exit.FAILED


def _show_verdict(verdict: "Verdict", lose: int, *, passed: bool, err: bool) -> None:
    for each in verdict.shortages:
        servers = first_few([f"{server.record['name']} ({why})" for server, why in each.servers], 3)
        say(
            styled(f"Without {', '.join(each.hosts)}, these servers can go nowhere: {servers}.", "red"),
            err=err,
        )
    if passed:
        say(styled(f"Any {counted(lose, 'host')} can be lost, with room for the servers.", "green"), err=err)
    elif verdict.enough:
        message = "There is room, but only Nova can tell whether it suits the unchecked servers."
        say(styled(f"{message} --allow-unchecked accepts that.", "red"), err=err)
    elif not verdict.shortages:
        message = (
            "Spare capacity is tight, and there are too many combinations to try. Check one zone at a time."
        )
        say(styled(message, "red"), err=err)
    if verdict.unchecked:
        names = first_few(
            [f"{each.record['name']} ({', '.join(each.unchecked)})" for each in verdict.unchecked], 3
        )
        say(styled(f"Unchecked: {names}.", "yellow"), err=err)
