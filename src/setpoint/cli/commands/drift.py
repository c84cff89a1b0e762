from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from setpoint.cli.options import format_option, stack_argument, target_options
from setpoint.cli.output import Exit, counted, print_json, say, styled
from setpoint.client.target import Target

if TYPE_CHECKING:
    from setpoint.engine.views.drift import Drift


@click.command()
@stack_argument
@target_options
@format_option
def drift(stack: str, target: Target, as_json: bool) -> Exit:
    """Compare the cloud with what was last applied.

    It changes nothing. The exit status is 3 if anything has drifted, and 1 if anything cannot be read.

    \b
    Example:
      setpoint drift web
    """
    target.begin_login()
    from setpoint.cli.session import with_engine

    found = with_engine(target, lambda session: session.stacks.drift(stack))
    unreadable = sum(each.status == "unreadable" for each in found)
    if as_json:
        print_json({"stack": stack, "drift": [asdict(each) for each in found]})
    elif not found:
        say(f"No drift: stack {stack} is as it was applied.")
    else:
        say("\n".join(_describe(found)))
        if drifted := len(found) - unreadable:
            say()
            say(styled(f"Drift in {counted(drifted, 'resource')} (applied -> found).", bold=True))
            say(styled(f"To undo it: {target.command('up', stack, '--existing', '--converge')}"))
    if unreadable:
        say(
            f"{styled('error:', 'red', bold=True)} {counted(unreadable, 'resource')} cannot be read.",
            err=True,
        )
        return Exit.FAILED
    return Exit.DRIFT if found else Exit.DONE


def _describe(found: Sequence["Drift"]) -> Iterator[str]:
    from setpoint.cli.differences import difference_lines

    for each in found:
        status = styled(f"{each.status:<10}", "yellow" if each.status == "changed" else "red", bold=True)
        yield f"  {status}  {styled(each.resource, bold=True)}  {styled(each.resource_type, dim=True)}"
        if not each.differences:
            yield f"      {styled(each.reason)}"
        for deviation in each.differences:
            note = "" if deviation.in_place else styled("(only --replace undoes this)", "magenta")
            lines = difference_lines(deviation.property, deviation.declared, deviation.actual, note)
            yield from (f"      {line}" for line in lines)
