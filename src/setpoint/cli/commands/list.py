import click

from setpoint.cli.options import format_option, target_options
from setpoint.cli.output import print_json, say
from setpoint.client.target import Target


@click.command()
@target_options
@format_option
def list(target: Target, as_json: bool) -> None:
    """List the stacks.

    With a cloud chosen, those of its project. With none, all that the state records.

    \b
    Example:
      setpoint list --os-cloud mine
    """
    from setpoint.cli.recorded import living_stacks, sandbox_hint
    from setpoint.cli.tables import show_table
    from setpoint.engine.stack_keys import describe
    from setpoint.engine.views.reports import stack_report

    with living_stacks(target) as stacks:
        found = [(stack_report(store, root), describe(root)) for store, root in stacks]
    if as_json:
        print_json([report for report, _ in found])
    elif not found:
        say(f"There are no stacks. {sandbox_hint(target) or ''}".rstrip(), err=True)
    else:
        keys = ("stack_name", "stack_status", "updated_time")
        show_table(
            ("NAME", "STATUS", "UPDATED", "PROJECT", "REASON"),
            (
                [*(report[key] for key in keys), place, report["stack_status_reason"]]
                for report, place in found
            ),
        )
