"""Where each server can go, and whether there is room, as text or JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from setpoint.cli.output import counted, print_json, say, some_of, styled
from setpoint.cli.tables import show_table
from setpoint.hosts.forecast import Forecast, Prospect
from setpoint.hosts.moves import DESCRIPTIONS
from setpoint.hosts.spec import Policy


def print_forecast(outlook: Forecast) -> None:
    servers = [asdict(server) for server in outlook.servers]
    print_json(
        {"servers": servers, "needed": outlook.needed, "free": outlook.free, "has_room": outlook.has_room}
    )


def show_forecast(hosts: Sequence[str], outlook: Forecast, *, err: bool) -> None:
    if not outlook.servers:
        say(styled(f"There are no servers on {', '.join(hosts)}."), err=err)
        return
    show_table(
        ("SERVER", "ID", "HOST", "STATE", "MOVE", "CAN GO TO"),
        (
            [
                each.name,
                each.id,
                each.host,
                each.status,
                each.method and DESCRIPTIONS[Policy(each.method)],
                _where(each),
            ]
            for each in outlook.servers
        ),
        err=err,
    )
    if outlook.needed:
        amounts = ", ".join(
            f"{name} {need:,} of {outlook.free[name]:,}" for name, need in sorted(outlook.needed.items())
        )
        verdict = (
            styled("Every move fits.", "green") if outlook.has_room else styled("Not every move fits.", "red")
        )
        say(f"\nCapacity needed, of what other hosts have free: {styled(amounts)}. {verdict}", err=err)
    if losses := [each.name for each in outlook.servers if each.loses_disk]:
        rebuilt = f"{counted(len(losses), 'server')} will be rebuilt from an image: {some_of(losses)}"
        say(styled(f"DATA LOSS, unless the hosts share their storage. {rebuilt}.", "red", bold=True), err=err)


def _where(server: Prospect) -> str:
    if server.obstacle:
        return f"nowhere: {server.obstacle}"
    return some_of(server.candidates, 3) or ("stays: left out" if server.left_out else "stays")
