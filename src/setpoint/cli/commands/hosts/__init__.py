import click

from setpoint.cli.commands.hosts import capacity, emptying, files, lifecycle, listing, rolling


@click.group(
    commands=[
        listing.list_hosts,
        files.export,
        files.plan,
        files.apply,
        emptying.drain,
        emptying.evacuate,
        emptying.offboard,
        lifecycle.enable,
        lifecycle.onboard,
        rolling.roll,
        capacity.rebalance,
        capacity.check,
    ]
)
def hosts() -> None:
    """Manage compute hosts, from joining to retirement.

    These commands need admin rights. One that is killed carries on when it is run again.

    \b
    Examples:
      setpoint hosts apply -t hosts.yaml
      setpoint hosts drain cmp3 --dry-run
    """
