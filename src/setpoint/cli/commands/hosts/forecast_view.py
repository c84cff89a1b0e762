"""Where each server is to go, and whether there is room, as text or JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from setpoint.cli.output import counted, print_json, say, styled
from setpoint.cli.tables import show_table
from setpoint.engine.views.plans import login_report
from setpoint.hosts.capacity.forecast import Forecast, Prospect
from setpoint.hosts.moves import DESCRIPTIONS
from setpoint.hosts.spec import Policy
from setpoint.model.cloud import Login
from setpoint.model.problems import first_few
from setpoint.model.values import Json


def forecast_report(outlook: Forecast) -> dict[str, Json]:
    return {
        "servers": [asdict(server) for server in outlook.servers],
        "needed": outlook.needed,
        "free": outlook.free,
        "has_room": not outlook.obstructed,
        "refusals": outlook.refusals,
    }


def print_forecast(outlook: Forecast, login: Login) -> None:
    print_json(forecast_report(outlook) | login_report(login))


def show_forecast(hosts: Sequence[str], outlook: Forecast, *, err: bool, refusals: bool = True) -> None:
    if outlook.servers:
        show_table(
            ("SERVER", "ID", "HOST", "STATE", "MOVE", "GOES TO"), map(_cells, outlook.servers), err=err
        )
    else:
        say(styled(f"There are no servers on {first_few(hosts)}."), err=err)
    if outlook.needed:
        amounts = ", ".join(
            f"{name} {need:,} of {outlook.free[name]:,}" for name, need in sorted(outlook.needed.items())
        )
        say(f"\nCapacity needed, of what other hosts have free: {styled(amounts)}.", err=err)
    if outlook.obstructed:
        say(styled(f"{counted(len(outlook.obstructed), 'server')} can go nowhere.", "red"), err=err)
    elif unchecked := sum(bool(each.unchecked) for each in outlook.servers):
        say(styled(f"{counted(unchecked, 'move')} could not be fully checked.", "yellow"), err=err)
    elif outlook.needed:
        say(styled("Every move fits.", "green"), err=err)
    if losses := [each.name for each in outlook.servers if each.loses_disk]:
        rebuilt = f"{counted(len(losses), 'server')} will be rebuilt from an image: {first_few(losses)}"
        say(styled(f"DATA LOSS, unless the hosts share their storage. {rebuilt}.", "red", bold=True), err=err)
    for refusal in outlook.refusals if refusals else ():
        say(f"{styled('needs --force:', 'red', bold=True)} {styled(refusal)}.", err=err)


def _cells(server: Prospect) -> list[str | None]:
    method = server.method and DESCRIPTIONS[Policy(server.method)]
    return [server.name, server.id, server.host, server.status, method, _where(server)]


def _where(server: Prospect) -> str:
    if server.obstacle:
        return f"nowhere: {server.obstacle}"
    if server.destination:
        return server.destination + (
            f" (unchecked: {', '.join(server.unchecked)})" if server.unchecked else ""
        )
    if server.method not in (None, Policy.STOP):
        return "it is leaving already"
    return "stays: left out" if server.left_out else "stays"
