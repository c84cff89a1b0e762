import click

from setpoint.cli.options import format_option, stack_argument, target_options
from setpoint.cli.output import print_json
from setpoint.client.target import Target

_KEYS = ("resource_status", "physical_resource_id", "resource_status_reason")


@click.command()
@stack_argument
@target_options
@format_option
def resources(stack: str, target: Target, as_json: bool) -> None:
    """List a stack's resources, nested ones included.

    \b
    Example:
      setpoint resources web -f json
    """
    from setpoint.cli.problems import file_name
    from setpoint.cli.recorded import recorded_stack
    from setpoint.cli.tables import show_table
    from setpoint.engine.views.reports import resources_report

    with recorded_stack(target, stack) as (store, root):
        report = resources_report(store, root)
    if as_json:
        print_json(report)
        return
    rows = []
    for resource in report:
        name = resource["resource_name"]
        for label, each in ((name, resource), *((f"{name} (old)", old) for old in resource["replaces"])):
            rows.append([label, file_name(each["resource_type"]), *(each[key] for key in _KEYS)])
    show_table(("RESOURCE", "TYPE", "STATUS", "ID", "REASON"), rows)
