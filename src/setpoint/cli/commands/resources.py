import click

from setpoint.cli.options import format_option, stack_argument, target_options
from setpoint.cli.output import print_json, say, styled
from setpoint.client.target import Target

_KEYS = ("resource_status", "physical_resource_id", "resource_status_reason")


@click.command()
@stack_argument
@click.option("--attributes", is_flag=True, help="Also read each one's attributes. Secrets are masked.")
@target_options
@format_option
def resources(stack: str, attributes: bool, target: Target, as_json: bool) -> None:
    """List a stack's resources, nested ones included.

    \b
    Example:
      setpoint resources web -f json
    """
    from setpoint.cli.problems import file_name
    from setpoint.cli.recorded import recorded_stack
    from setpoint.cli.tables import show_table, value_lines
    from setpoint.engine.views.reports import resources_report

    with recorded_stack(target, stack) as (store, root):
        report = resources_report(store, root)
    if attributes:
        from setpoint.cli.session import with_engine

        found = with_engine(target, lambda session: session.stacks.attributes(stack))
        report = [each | {"attributes": found.get(each["resource_name"], {})} for each in report]
    if as_json:
        print_json(report)
        return
    rows = []
    for resource in report:
        name = resource["resource_name"]
        for label, each in ((name, resource), *((f"{name} (old)", old) for old in resource["replaces"])):
            rows.append([label, file_name(each["resource_type"]), *(each[key] for key in _KEYS)])
    show_table(("RESOURCE", "TYPE", "STATUS", "ID", "REASON"), rows)
    for resource in report:
        if values := {
            name: value for name, value in resource.get("attributes", {}).items() if value is not None
        }:
            say("\n".join(["", styled(resource["resource_name"], bold=True), *value_lines(values, "  ")]))
