import json

import click

from setpoint.cli.options import format_option, stack_argument, target_options
from setpoint.cli.output import Exit, print_json, print_text, say, say_error
from setpoint.client.target import Target
from setpoint.model.problems import InvalidInput, Problem, did_you_mean


@click.command()
@stack_argument
@click.argument("name", required=False)
@target_options
@format_option
def outputs(stack: str, name: str | None, target: Target, as_json: bool) -> Exit:
    """Show a stack's outputs, or the bare value of one.

    As in Heat, an output shows its value even if that is a secret. One that cannot be computed is null.

    \b
    Examples:
      setpoint outputs web -f json
      setpoint outputs web address
    """
    from setpoint.cli.session import with_engine
    from setpoint.cli.tables import value_lines

    found = with_engine(target, lambda session: session.stacks.outputs(stack))
    values = {output.name: output.value for output in found}
    if name is not None:
        if name not in values:
            raise InvalidInput(
                Problem(f"Stack {stack} has no output {name!r}.", None, did_you_mean(name, values))
            )
        [output] = found = [each for each in found if each.name == name]
        if output.error is None:
            is_bare = isinstance(output.value, str) and not as_json
            print_text(output.value if is_bare else json.dumps(output.value, default=str))
    elif as_json:
        print_json(values)
    elif values:
        say("\n".join(value_lines(values)))
    else:
        say(f"Stack {stack} has no outputs.", err=True)
    failed = [output for output in found if output.error is not None]
    for output in failed:
        say_error(f"Output {output.name!r} cannot be computed: {output.error}")
    return Exit.FAILED if failed else Exit.DONE
