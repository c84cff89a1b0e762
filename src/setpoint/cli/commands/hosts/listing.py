from typing import TYPE_CHECKING

import click

from setpoint.cli.commands.hosts.options import selection_options
from setpoint.cli.options import format_option, target_options
from setpoint.cli.output import print_json
from setpoint.client.target import Target
from setpoint.model.values import Json

if TYPE_CHECKING:
    from setpoint.hosts.selection import Selection


@click.command("list")
@selection_options(required=False)
@target_options
@format_option
def list_hosts(selection: "Selection", target: Target, as_json: bool) -> None:
    """List the compute hosts, with their servers and used capacity.

    \b
    Example:
      setpoint hosts list --os-cloud admin
    """
    from setpoint.cli.commands.hosts.session import as_admin
    from setpoint.cli.tables import show_table
    from setpoint.hosts import inventory

    rows = as_admin(target, lambda cloud: inventory.list_hosts(cloud, selection))
    if as_json:
        print_json(rows)
    else:
        headings = (
            "HOST",
            "STATUS",
            "STATE",
            "ZONE",
            "SERVERS",
            "VCPUS",
            "RAM_MIB",
            "DISK_GIB",
            "AGGREGATES",
            "REASON",
        )
        show_table(headings, map(_cells, rows))


def _cells(row: Json) -> list[str | None]:
    known = row["servers"] is not None
    used = [
        f"{row[f'{key}_used']}/{row[key]}" if known else None for key in ("vcpus", "memory_mb", "disk_gb")
    ]
    state = "forced-down" if row["forced_down"] else row["state"]
    servers = str(row["servers"]) if known else None
    aggregates = ",".join(row["aggregates"])
    return [
        row["host"],
        row["status"],
        state,
        row["zone"],
        servers,
        *used,
        aggregates,
        row["disabled_reason"],
    ]
