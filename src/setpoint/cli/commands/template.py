import click

from setpoint.cli.options import stack_argument, target_options
from setpoint.cli.output import print_text
from setpoint.client.target import Target


@click.command()
@stack_argument
@click.option(
    "--revision", type=int, metavar="N", help="A revision that `history` lists, instead of the last."
)
@click.option(
    "--file", "name", metavar="NAME", help="A file that the template names, such as a nested template."
)
@target_options
def template(stack: str, revision: int | None, name: str | None, target: Target) -> None:
    """Print a stack's stored template.

    \b
    Example:
      setpoint template web --revision 3
    """
    from setpoint.cli.recorded import recorded_stack
    from setpoint.engine.views.history import stored_template, template_text

    with recorded_stack(target, stack) as (store, root):
        print_text(template_text(stored_template(store, root, revision), name))
