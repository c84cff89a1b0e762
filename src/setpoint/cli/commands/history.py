import click

from setpoint.cli.options import format_option, stack_argument, target_options
from setpoint.cli.output import print_json
from setpoint.client.target import Target
from setpoint.model.values import Json

_KEYS = ("time", "user", "origin", "action", "status")


@click.command()
@stack_argument
@target_options
@format_option
def history(stack: str, target: Target, as_json: bool) -> None:
    """List who has done what to a stack, newest first.

    `template --revision` prints a revision's template, and `up --revision` goes back to it.

    \b
    Example:
      setpoint history web
    """
    from setpoint.cli.recorded import recorded_stack
    from setpoint.cli.tables import show_table
    from setpoint.engine.views.history import history_report

    with recorded_stack(target, stack, or_destroyed=True) as (store, root):
        report = history_report(store, root)
    if as_json:
        print_json(report)
    else:
        show_table(
            ("REVISION", "TIME", "USER", "FROM", "ACTION", "STATUS", "CHANGES"),
            ([str(entry["revision"]), *(entry[key] for key in _KEYS), _changes(entry)] for entry in report),
        )


def _changes(entry: dict[str, Json]) -> str:
    if len(entry["changes"]) <= 3:
        return ", ".join(f"{each['action']} {each['resource']}" for each in entry["changes"])
    return ", ".join(f"{count:,} to {action}" for action, count in entry["change_counts"].items())
