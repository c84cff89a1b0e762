"""A stack's graph as DOT or Mermaid. An arrow points from a resource to one that it needs."""

import re
from collections.abc import Iterator, Sequence

from setpoint.cli.problems import file_name
from setpoint.engine.views.topology import Node
from setpoint.model.problems import harmless


def dot(nodes: Sequence[Node]) -> Iterator[str]:
    yield "digraph stack {"
    yield "  compound=true; rankdir=LR; node [shape=box];"
    yield from _dot_level(nodes, "  ")
    yield "}"


def _dot_level(nodes: Sequence[Node], indent: str) -> Iterator[str]:
    clusters = {node.path: _quoted(f"cluster_{node.path}") for node in nodes if node.members}
    for node in nodes:
        label = _quoted(*(harmless(line).replace("&", "&amp;") for line in _label(node)))
        if node.members:
            yield f"{indent}subgraph {clusters[node.path]} {{"
            yield f"{indent}  label={label};"
            # An arrow must end at a node, even if it is drawn only as far as the cluster.
            yield f"{indent}  {_quoted(node.path)} [shape=point, style=invis];"
            yield from _dot_level(node.members, f"{indent}  ")
            yield f"{indent}}}"
        else:
            yield f"{indent}{_quoted(node.path)} [label={label}];"
    for node in nodes:
        for needed in node.needs:
            ends = {"ltail": node.path, "lhead": needed}
            clipped = ", ".join(f"{end}={clusters[path]}" for end, path in ends.items() if path in clusters)
            yield f"{indent}{_quoted(node.path)} -> {_quoted(needed)}{f' [{clipped}]' if clipped else ''};"


def _quoted(*lines: str) -> str:
    return '"' + "\\n".join(harmless(line.replace("\\", "\\\\")).replace('"', '\\"') for line in lines) + '"'


def mermaid(nodes: Sequence[Node]) -> Iterator[str]:
    yield "flowchart LR"
    yield from _mermaid_level(nodes, "n", "  ")


def _mermaid_level(nodes: Sequence[Node], prefix: str, indent: str) -> Iterator[str]:
    """One level of the graph. Resource names appear only in labels, since Mermaid cannot quote an id."""
    ids = {node.path: f"{prefix}{index}" for index, node in enumerate(nodes)}
    for node in nodes:
        label = "<br>".join(map(_entities, _label(node)))
        if node.members:
            yield f'{indent}subgraph {ids[node.path]} ["{label}"]'
            yield from _mermaid_level(node.members, f"{ids[node.path]}_", f"{indent}  ")
            yield f"{indent}end"
        else:
            yield f'{indent}{ids[node.path]}["{label}"]'
    for node in nodes:
        yield from (f"{indent}{ids[node.path]} --> {ids[needed]}" for needed in node.needs if needed in ids)


def _entities(text: str) -> str:
    return re.sub(r"[^\w .:/-]", lambda found: f"#{ord(found[0])};", harmless(text))


def _label(node: Node) -> tuple[str, str]:
    return node.path.rpartition("/")[2], file_name(node.type_name)
