"""Names of the objects that a stack makes itself. Such a name means that object, whatever else has it."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from copy import copy
from functools import cached_property
from weakref import WeakKeyDictionary

from setpoint.engine.plan.declarations import inner_definition
from setpoint.engine.plan.graph import NothingKnown, provided_name
from setpoint.engine.plan.scope import Scope
from setpoint.engine.state.containers import declared_type, is_container
from setpoint.engine.state.names import join
from setpoint.model.capabilities import Naming
from setpoint.model.definitions import StackDefinition
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Unknown, Value, reveal

_Index = dict[tuple[str, str], list[str]]
"""By kind and name, the paths of the resources that make such an object."""


class OwnNames:
    """Finds the resource that makes an object of a given name. It serves one plan, or one converge."""

    def __init__(self, root: Scope) -> None:
        self._root = root
        self._siblings: WeakKeyDictionary[Scope, _Index] = WeakKeyDictionary()
        self._reached: MutableMapping[str, Value] = {}

    def copy(self) -> "OwnNames":
        """A copy for a trial plan, whose notes do not affect the original."""
        other = copy(self)
        other._reached = ChainMap({}, self._reached)
        return other

    def note(self, scope: Scope, name: str) -> None:
        """Record the reference of a resource that has just been planned or applied."""
        if Naming.of(declared_type(scope.definition.resources[name])).provides:
            self._reached[join(scope.path, name)] = reveal(scope.reference(name))

    def maker(self, scope: Scope, asking: str, kind: str, text: str) -> str | None:
        """The path of the one resource that makes an object of this name: beside `asking`, or anywhere."""
        if scope not in self._siblings:
            self._siblings[scope] = _index(_named(scope.definition, scope.path, deep=False))
        paths = self._siblings[scope].get((kind, text)) or self._everywhere.get((kind, text), [])
        others = [path for path in paths if path != asking]
        return others[0] if len(others) == 1 else None

    def is_made_here(self, kind: str, text: str) -> bool:
        """Whether a resource outside any group makes an object of this name."""
        return (kind, text) in self._everywhere

    def reference(self, path: str) -> Value:
        """The reference of the resource at a path. Until that is planned or applied, its stored one."""
        if path in self._reached:
            return self._reached[path]
        engine = self._root.observer.engine
        stored = [each for each in engine.tree.at(path)[:1] if each.made]
        return reveal(engine.type_of(stored[0]).reference(stored[0])) if stored else Unknown(path)

    @cached_property
    def _everywhere(self) -> _Index:
        return _index(_named(self._root.definition, self._root.path, deep=True))


def _index(named: Iterator[tuple[tuple[str, str], str]]) -> _Index:
    index: _Index = defaultdict(list)
    for key, path in named:
        index[key].append(path)
    return dict(index)


def _named(definition: StackDefinition, path: str, *, deep: bool) -> Iterator[tuple[tuple[str, str], str]]:
    """The kind and name of each object that a stack makes, with its path. Groups' members are left out."""
    facts = NothingKnown(path)
    for name, resource in definition.resources.items():
        kind = declared_type(resource)
        with suppress(InvalidInput):  # It is reported when the resource is planned.
            if Naming.of(kind).provides and (key := provided_name(kind, reveal(resource.properties(facts)))):
                yield key, join(path, name)
            nests = deep and is_container(kind)
            if nests and (inner := inner_definition(definition, resource, resource.properties(facts))):
                yield from _named(inner, join(path, name), deep=True)
