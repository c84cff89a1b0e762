import click

from setpoint.cli.options import format_option, stack_argument, target_options
from setpoint.cli.output import print_json
from setpoint.client.target import Target

_KEYS = ("event_time", "resource_status", "resource_name", "resource_status_reason")


@click.command()
@stack_argument
@target_options
@format_option
def events(stack: str, target: Target, as_json: bool) -> None:
    """List what has happened to a stack, oldest first.

    It works for a destroyed stack too.

    \b
    Example:
      setpoint events web
    """
    from setpoint.cli.recorded import recorded_stack
    from setpoint.cli.tables import show_table
    from setpoint.engine.views.reports import events_report

    with recorded_stack(target, stack, or_destroyed=True) as (store, root):
        report = events_report(store, root)
    if as_json:
        print_json(report)
    else:
        show_table(
            ("TIME", "STATUS", "RESOURCE", "REASON"), ([event[key] for key in _KEYS] for event in report)
        )
