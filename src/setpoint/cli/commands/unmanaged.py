from collections.abc import Sequence

import click

from setpoint.cli.options import format_option, ignore_service_option, target_options
from setpoint.cli.output import Exit, print_json, say
from setpoint.client.target import Target


@click.command()
@ignore_service_option
@target_options
@format_option
def unmanaged(ignored: Sequence[str], target: Target, as_json: bool) -> Exit:
    """List the project's objects that no stack owns.

    These are what `capture --out` would adopt. The stacks of this state and those of Heat count as owners.

    \b
    Example:
      setpoint unmanaged --os-cloud mine
    """
    from setpoint.cli.session import with_engine
    from setpoint.cli.tables import show_table
    from setpoint.client.session import Session
    from setpoint.engine.operations.capture.inventory import refusal, take_inventory
    from setpoint.engine.refresh.prefetch import caching

    async def work(session: Session) -> Exit:
        inventory = await take_inventory(caching(session.stacks.context_for_project()), ignored)
        rows = [(each.type.name, each.found.id, each.found.name) for each in inventory.unmanaged]
        if as_json:
            print_json([dict(zip(("type", "id", "name"), row, strict=True)) for row in rows])
        elif rows:
            show_table(("TYPE", "ID", "NAME"), rows)
        elif not inventory.unreadable:
            say("The project has no object that is outside a stack.", err=True)
        if inventory.unreadable:
            raise refusal(inventory.unreadable)
        return Exit.DONE

    return with_engine(target, work)
