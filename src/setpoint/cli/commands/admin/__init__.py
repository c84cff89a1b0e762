import click

from setpoint.cli.commands.admin.register import register
from setpoint.cli.commands.admin.stacks import stacks
from setpoint.cli.commands.admin.takeover import takeover
from setpoint.cli.commands.admin.upkeep import migrate, purge, rotate_key


@click.group(commands=[migrate, purge, register, rotate_key, stacks, takeover])
def admin() -> None:
    """Look after the state, every project's stacks, and the service's place in the catalog.

    \b
    Example:
      setpoint admin purge --stacks 30 --config /etc/setpoint/setpoint.toml
    """
