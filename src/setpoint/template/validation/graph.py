"""Checks of how the resources of one stack depend on each other."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from setpoint.model.problems import InvalidInput, Problem, did_you_mean
from setpoint.template.compiled import ResourceSource
from setpoint.template.resource import dependencies
from setpoint.template.stack import Stack

_MOST_CYCLES = 10
"""Each takes a search of the whole stack."""


def missing_dependencies(source: ResourceSource, stack: Stack) -> Iterator[Problem]:
    declared = stack.scope.template.resources
    for name, at in source.depends_on:
        if name not in declared:
            message = f"'{source.name}' depends on '{name}', but there is no such resource"
            yield Problem(
                message, at, did_you_mean(name, declared), stack.scope.parents, code=("no resource", name)
            )


def cycles(stack: Stack) -> Iterator[Problem]:
    """Resources of an unknown type take part too: their mistakes are independent of this one."""
    scope, sources = stack.scope, stack.scope.template.resources
    graph: dict[str, list[str]] = {}
    for name in (name for name in sources if name not in scope.switched_off):
        resource = stack.resources.get(name)
        try:
            graph[name] = sorted(resource.depends_on if resource else dependencies(sources[name], scope))
        except InvalidInput:
            continue  # reported with the resource
    for _ in range(_MOST_CYCLES):
        try:
            TopologicalSorter(graph).prepare()
            return
        except CycleError as error:
            ring = error.args[1][::-1]
        shown = ring if len(ring) <= 12 else [*ring[:10], "...", ring[-1]]
        hint = "Each waits for the next; remove one of these references."
        message = f"Dependency cycle: {' -> '.join(shown)}"
        yield Problem(message, sources[ring[0]].position, hint, scope.parents, code=("cycle", *ring[1:]))
        for name in ring:
            graph.pop(name, None)
