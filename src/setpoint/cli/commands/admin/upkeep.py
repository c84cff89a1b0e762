"""The commands that look after the state itself."""

import time
from typing import TYPE_CHECKING

import click

from setpoint.cli.approval import require_yes
from setpoint.cli.options import yes_option
from setpoint.cli.output import counted, say, styled
from setpoint.cli.serving import service_options
from setpoint.model.problems import InvalidInput

if TYPE_CHECKING:
    from setpoint.service.settings import Settings

_DAY = 24 * 3600
_DAYS = click.IntRange(0, 100_000)


@click.command()
@service_options
def migrate(settings: "Settings") -> None:
    """Create the state's schema, or bring it up to this version.

    \b
    Example:
      setpoint admin migrate --config /etc/setpoint/setpoint.toml
    """
    with settings.open_store(migrate=True) as store:
        say(styled(f"The schema is up to date. Its key is in {store.keyring.path}."))


@click.command()
@click.option("--stacks", type=_DAYS, metavar="DAYS", help="Stacks that were deleted longer ago than this.")
@click.option("--events", type=_DAYS, metavar="DAYS", help="Events of any stack that are older than this.")
@yes_option
@service_options
def purge(stacks: int | None, events: int | None, yes: bool, settings: "Settings") -> None:
    """Remove the records of deleted stacks, and old events. The cloud is not touched.

    \b
    Example:
      setpoint admin purge --stacks 30 --events 90
    """
    if stacks is None and events is None:
        raise InvalidInput("Give --stacks DAYS, --events DAYS or both.")
    with settings.open_store() as store:
        require_yes("Remove these records for good?", yes)
        if stacks is not None:
            say(f"Purged {counted(store.upkeep.purge_stacks(time.time() - stacks * _DAY), 'deleted stack')}.")
        if events is not None:
            say(f"Purged {counted(store.upkeep.purge_events(time.time() - events * _DAY), 'event')}.")


@click.command("rotate-key")
@click.option(
    "--step",
    type=click.Choice(["add", "promote", "reseal"]),
    help="One step only. With several machines, copy the key file to all of them after each.",
)
@yes_option
@service_options
def rotate_key(step: str | None, yes: bool, settings: "Settings") -> None:
    """Encrypt the state with a new key, while it is in use.

    Other states that use the same key file are not affected. Earlier keys stay in the file, so that it
    still opens every backup.

    \b
    Example:
      setpoint admin rotate-key
    """
    with settings.open_store() as store:
        store.check_key()
        require_yes(f"Change the keys in {store.keyring.path}?", yes)
        if step in (None, "add"):
            store.keyring.add_spare()
            say("Added a new key, which can decrypt but does not encrypt yet.")
        if step in (None, "promote"):
            store.keyring.promote_spare()
            say("The new key is now first in the file, and encrypts new data.")
        if step in (None, "reseal"):
            say(f"Encrypted {counted(store.upkeep.reseal(), 'row')} again.")
