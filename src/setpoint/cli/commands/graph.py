from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from setpoint.cli.options import refuse_beside, target_options, template_options
from setpoint.cli.output import print_json, remember_bundle, say
from setpoint.client.target import Target

if TYPE_CHECKING:
    from setpoint.engine.views.topology import Node


@click.command()
@click.argument("stack", required=False)
@template_options
@target_options
@click.option(
    "-f",
    "--format",
    "language",
    type=click.Choice(["dot", "mermaid", "json"]),
    default="dot",
    show_default=True,
)
def graph(stack: str | None, target: Target, language: str, **inputs: Any) -> None:
    """Draw what needs what, in a stack or a template.

    An arrow points from a resource to one that it needs. With -t, no cloud is needed.

    \b
    Examples:
      setpoint graph web | dot -Tsvg > web.svg
      setpoint graph -t web.yaml -f mermaid
    """
    from setpoint.cli import drawing

    if stack:
        refuse_beside("STACK", inputs)
    elif not inputs["template"]:
        raise click.UsageError("Give a STACK, or a template with -t FILE.")
    nodes = _of_stack(target, stack) if stack else _of_template(inputs)
    if language == "json":
        print_json([asdict(node) for node in nodes])
    else:
        say("\n".join(drawing.dot(nodes) if language == "dot" else drawing.mermaid(nodes)))


def _of_stack(target: Target, name: str) -> tuple["Node", ...]:
    from setpoint.cli.recorded import recorded_stack
    from setpoint.engine.state.tree import Tree
    from setpoint.engine.views.topology import of_stack

    with recorded_stack(target, name) as (store, root):
        return of_stack(Tree(store.read_stack(root)), root.id)


def _of_template(inputs: dict[str, Any]) -> tuple["Node", ...]:
    from setpoint.client.checking import ANY_STACK, check_offline
    from setpoint.client.inputs import read_bundle
    from setpoint.engine.views.topology import of_template
    from setpoint.resources.catalog import Catalog
    from setpoint.template.stack import load

    bundle = remember_bundle(read_bundle(**inputs))
    check_offline(bundle)
    return of_template(load(bundle, Catalog(), ANY_STACK), ANY_STACK)
