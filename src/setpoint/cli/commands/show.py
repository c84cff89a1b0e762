import click

from setpoint.cli.options import format_option, stack_argument, target_options
from setpoint.cli.output import print_json, protected_names, say, styled
from setpoint.client.target import Target
from setpoint.model.values import MASK, Json


@click.command()
@stack_argument
@target_options
@format_option
def show(stack: str, target: Target, as_json: bool) -> None:
    """Show a stack's status, parameters and outputs.

    Hidden parameters are masked. So are secret outputs, except in JSON: `setpoint outputs` gives them.

    \b
    Example:
      setpoint show web
    """
    from setpoint.cli.session import with_engine
    from setpoint.client.session import Session
    from setpoint.engine.views.reports import stack_report

    async def describe(session: Session) -> dict[str, Json]:
        stacks, operation = session.stacks, session.last_operation(stack)
        minutes = operation.timeout_minutes if operation else None
        return stack_report(session.store, stacks.require(stack)) | {
            "timeout_mins": int(minutes) if minutes and minutes % 1 == 0 else minutes,
            "disable_rollback": not (operation and operation.rollback),
            "protected": stacks.protected(stack),
            "parameters": stacks.parameters(stack),
            "outputs": [
                {
                    "output_key": output.name,
                    "output_value": MASK if output.is_secret and not as_json else output.value,
                    "description": output.description,
                }
                | ({} if output.error is None else {"output_error": output.error})
                for output in await stacks.outputs(stack)
            ],
        }

    report = with_engine(target, describe)
    if as_json:
        print_json(report)
    else:
        _show_text(report)


def _show_text(report: dict[str, Json]) -> None:
    from setpoint.cli.tables import value_lines

    outputs = {
        output["output_key"]: f"(error: {why})"
        if (why := output.get("output_error"))
        else output["output_value"]
        for output in report["outputs"]
    }
    report = report | {"protected": ", ".join(protected_names(report["protected"]))}
    sections = {"parameters": report["parameters"], "outputs": outputs}
    fields = {key: value for key, value in report.items() if key not in sections and value not in (None, "")}
    lines = list(value_lines(fields))
    for title, values in sections.items():
        if values:
            lines += [styled(f"{title}:", bold=True), *value_lines(values, "  ")]
    say("\n".join(lines))
