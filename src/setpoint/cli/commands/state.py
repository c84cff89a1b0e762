from pathlib import Path

import click

from setpoint.cli.options import target_options, unneeded_yes
from setpoint.cli.output import say, styled
from setpoint.client.target import Target


@click.group()
def state() -> None:
    """Back up a whole state, or move it between SQLite and PostgreSQL."""


@state.command("export")
@click.argument("file", type=Path)
@unneeded_yes("it changes no state")
@target_options
def export(file: Path, target: Target) -> None:
    """Write the whole state to FILE, encrypted with its key. Operations may be running.

    \b
    Example:
      setpoint state export backup.setpoint --state postgresql://team@db/setpoint
    """
    from setpoint.client.exports import export_state

    key_file = export_state(target, file)
    say(styled(f"Exported to {file}. It cannot be read without {key_file}, so keep a copy of that too."))


@state.command("import")
@click.argument("file", type=Path)
@click.option(
    "--key-file", type=Path, metavar="FILE", help="The key of the state that was exported, if it has moved."
)
@unneeded_yes("it only fills an empty state")
@target_options
def import_(file: Path, key_file: Path | None, target: Target) -> None:
    """Fill an empty state from an export.

    \b
    Example:
      setpoint state import backup.setpoint --state restored.db
    """
    from setpoint.client.exports import import_state

    key_file = import_state(target, file, key_file)
    say(styled(f"Imported. This state's key is in {key_file}. Stop using the state that was exported."))
