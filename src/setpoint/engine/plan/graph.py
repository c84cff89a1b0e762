"""The dependencies among one stack's resources: the template's, and those that their types imply."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import TypeAlias

from setpoint.engine.plan.pins import references
from setpoint.engine.state.containers import declared_type, is_container
from setpoint.engine.state.names import join
from setpoint.model.capabilities import ImplicitDependencies, Naming, SiblingChecks
from setpoint.model.definitions import StackDefinition
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.resource_type import ResourceType, Sibling
from setpoint.model.values import Properties, Unknown, Value, leaves, reveal, select

Edges: TypeAlias = dict[str, set[str]]
"""For each node, the nodes that come before it."""


class NothingKnown:
    """Facts from before anything exists: every answer is an `Unknown` that names its source."""

    def __init__(self, path: str) -> None:
        self._path = path

    def reference(self, resource: str) -> Unknown:
        return Unknown(join(self._path, resource))

    def attribute(self, resource: str, name: str, path: Sequence[Value] = ()) -> Value:
        return select(Unknown(join(self._path, resource), name), path)

    def attributes(self, resource: str) -> Value:
        return self.attribute(resource, "*")

    def availability_zones(self) -> Value:
        return Unknown("", "availability zones")


class _Siblings:
    def __init__(self, definition: StackDefinition, path: str) -> None:
        facts = NothingKnown(path)
        self.all: list[Sibling] = []
        self._by_kind: dict[str, list[Sibling]] = defaultdict(list)
        self._by_value: dict[tuple[str, str], dict[str, list[Sibling]]] = {}
        for name, resource in definition.resources.items():
            try:
                properties = reveal(resource.properties(facts))
            except InvalidInput:
                continue  # It is reported when the resource is planned.
            self.all.append(Sibling(name, declared_type(resource).name, properties, facts.reference(name)))
            self._by_kind[self.all[-1].kind].append(self.all[-1])
        self._by_name = {sibling.name: sibling for sibling in self.all}
        self._by_reference = {sibling.reference: sibling for sibling in self.all}

    def target(self, value: Value) -> Sibling | None:
        return self._by_reference.get(value) if isinstance(value, Unknown) else None

    def named(self, name: str) -> Sibling | None:
        return self._by_name.get(name)

    def of_kind(self, kind: str) -> Sequence[Sibling]:
        return self._by_kind.get(kind, ())

    def where(self, kind: str, key: str, value: Value) -> Sequence[Sibling]:
        if (kind, key) not in self._by_value:
            index = self._by_value[kind, key] = defaultdict(list)
            for sibling in self.of_kind(kind):
                index[repr(sibling.properties.get(key))].append(sibling)
        return () if value is None else self._by_value[kind, key].get(repr(value), ())


def _has_implicit_edges(resource_type: ResourceType) -> bool:
    return isinstance(resource_type, ImplicitDependencies) or bool(Naming.of(resource_type).provides)


def provided_name(resource_type: ResourceType, properties: Properties) -> tuple[str, str] | None:
    """The kind and the name by which others may refer to its object."""
    name = properties.get("name")
    provides = Naming.of(resource_type).provides
    return (provides, name) if provides and name and isinstance(name, str) else None


def implicit_edges(definition: StackDefinition, path: str) -> Iterator[tuple[str, str]]:
    """Pairs of a resource and one that must come before it."""
    types = {name: declared_type(resource) for name, resource in definition.resources.items()}
    if not any(map(_has_implicit_edges, types.values())):
        return
    siblings = _Siblings(definition, path)
    completers: dict[Value, list[Sibling]] = defaultdict(list)
    named: dict[Value, list[Sibling]] = defaultdict(list)
    for sibling in siblings.all:
        if key := provided_name(types[sibling.name], sibling.properties):
            named[key[1]].append(sibling)
    for sibling in siblings.all:
        completed = sibling.properties.get(ImplicitDependencies.of(types[sibling.name]).completes or "")
        if completed and isinstance(completed, str | Unknown):
            completers[completed].append(sibling)
    for me in siblings.all:
        my_type = types[me.name]
        needed = ImplicitDependencies.of(my_type).implicit_edges(me, siblings)
        yield from ((me.name, other.name) for other in needed)
        # A nested stack may do anything with what it is given.
        mentioned: Iterable[tuple[str | None, Value]] = (
            ((None, value) for value in leaves(me.properties))
            if is_container(my_type)
            else references(my_type.properties, me.properties)
        )
        for kind, value in set(mentioned):
            makers = [
                each for each in named.get(value, ()) if kind in (None, Naming.of(types[each.name]).provides)
            ]
            if len(makers) > 1 or me in makers:
                makers = []
            yield from ((me.name, maker.name) for maker in makers)
            for meant in (value, *(maker.reference for maker in makers)):
                yield from (
                    (me.name, each.name) for each in completers.get(meant, ()) if each.kind != me.kind
                )


def check_among_siblings(definition: StackDefinition, path: str) -> Iterator[Problem]:
    types = {name: declared_type(resource) for name, resource in definition.resources.items()}
    checks = {name: each for name, each in types.items() if isinstance(each, SiblingChecks)}
    if not checks:
        return
    siblings = _Siblings(definition, path)
    for me in siblings.all:
        for objection in checks[me.name].check_among(me, siblings) if me.name in checks else ():
            yield definition.resources[me.name].problem(objection.message, objection.path)


def dependencies(definition: StackDefinition, path: str) -> Edges:
    """Explicit and implicit edges. An implicit one that would close a cycle is left out."""
    resources = definition.resources
    explicit = {
        name: {other for other in each.depends_on if other in resources} for name, each in resources.items()
    }
    edges = {name: set(before) for name, before in explicit.items()}
    for name, before in implicit_edges(definition, path):
        edges[name].add(before)
    while any(edges.values()) and (cycle := find_cycle(edges)):
        added = [(name, before) for before, name in pairwise(cycle) if before not in explicit[name]]
        if not added:
            raise InvalidInput(
                resources[cycle[0]].problem(f"These depend on each other: {' -> '.join(cycle)}.")
            )
        edges[added[0][0]].remove(added[0][1])
    return edges


def find_cycle(edges: Mapping[str, set[str]]) -> list[str] | None:
    """A cycle, if there is one. Each node comes before the next, and the last is the first again."""
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        return list(error.args[1])
    return None


def reached(start: Iterable[str], edges: Mapping[str, Collection[str]]) -> set[str]:
    """All that is one or more edges away."""
    found, waiting = set[str](), list(start)
    while waiting:
        new = set(edges.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found


def reversed_edges(edges: Edges) -> Edges:
    """For each node, the nodes that come after it."""
    after: Edges = {node: set() for node in edges}
    for node, before in edges.items():
        for each in before:
            after[each].add(node)
    return after
