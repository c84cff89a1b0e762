import json

import click

from setpoint.cli.options import format_option, stack_argument, target_options
from setpoint.cli.output import print_json, say, styled
from setpoint.client.target import Target

_KEYS = ("event_time", "resource_status", "resource_name", "resource_status_reason")


@click.command()
@stack_argument
@click.option(
    "--follow",
    is_flag=True,
    help="Go on printing until no operation is running. JSON is then one event a line.",
)
@target_options
@format_option
def events(stack: str, follow: bool, target: Target, as_json: bool) -> None:
    """List what has happened to a stack, oldest first.

    It works for a destroyed stack too.

    \b
    Example:
      setpoint events web
    """
    from setpoint.cli.recorded import recorded_stack
    from setpoint.cli.tables import show_table
    from setpoint.engine.views.reports import events_report, follow_events

    with recorded_stack(target, stack, or_destroyed=True) as (store, root):
        if follow:
            for event in follow_events(store, root):
                say(
                    json.dumps(event)
                    if as_json
                    else styled("{}  {:<20}  {}  {}".format(*(event[key] for key in _KEYS)))
                )
            return
        report = events_report(store, root)
    if as_json:
        print_json(report)
    else:
        show_table(
            ("TIME", "STATUS", "RESOURCE", "REASON"), ([event[key] for key in _KEYS] for event in report)
        )
