import click

from setpoint.cli.options import format_option, stack_argument, target_options
from setpoint.cli.output import Exit, print_json, say, styled
from setpoint.client.target import Target


@click.command()
@stack_argument
@target_options
@format_option
def outputs(stack: str, target: Target, as_json: bool) -> Exit:
    """Show a stack's outputs.

    As in Heat, an output shows its value even if that is a secret. One that cannot be computed is null.

    \b
    Example:
      setpoint outputs web -f json
    """
    from setpoint.cli.session import with_engine
    from setpoint.cli.tables import value_lines

    found = with_engine(target, lambda session: session.stacks.outputs(stack))
    values = {output.name: output.value for output in found}
    if as_json:
        print_json(values)
    elif values:
        say("\n".join(value_lines(values)))
    else:
        say(f"Stack {stack} has no outputs.", err=True)
    failed = [output for output in found if output.error is not None]
    for output in failed:
        message = f"Output {output.name!r} cannot be computed: {output.error}"
        say(f"{styled('error:', 'red', bold=True)} {styled(message)}", err=True)
    return Exit.FAILED if failed else Exit.DONE
