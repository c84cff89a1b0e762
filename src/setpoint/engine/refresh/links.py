"""An index of the links that the stored instances hold, in this stack and in the project's others."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.tree import Tree
from setpoint.model.capabilities import Linking
from setpoint.model.links import HOLDS, Hold, Holder, from_record
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance, Verb
from setpoint.model.removals import Link
from setpoint.model.resource_type import ResourceType, TypeCatalog

_REREAD_FACTOR = 20
"""Other stacks' links are cached for this many times as long as reading them took."""


def has_links(resource_type: ResourceType) -> bool:
    return type(Linking.of(resource_type)).links is not Linking.links


def holds_of(engine: EngineContext, instance: ResourceInstance) -> list[Hold]:
    holds = []
    if HOLDS in instance.data:
        holds = from_record(instance.data[HOLDS])
    elif instance.physical_id or instance.unanswered:
        with suppress(SetpointError):  # Its type is no longer installed, or its id is not one of the type's.
            holds = [Hold(link) for link in Linking.of(engine.type_of(instance)).links(instance)]
    return [replace(each, ours=False) for each in holds] if instance.external else holds


def retention_mark(instance: ResourceInstance, link: Link) -> str:
    """The key of the `Retained` record that tells this instance, in another stack, not to remove the link."""
    return hashlib.sha256(json.dumps([instance.id, link]).encode()).hexdigest()[:32]


class _Index:
    """The instances that hold each link, indexed by each of the link's prefixes."""

    def __init__(self) -> None:
        self._by_prefix: dict[Link, dict[tuple[str, Link], tuple[ResourceInstance, Hold]]] = defaultdict(dict)
        self._links: dict[str, list[Link]] = {}

    def enter(self, instance: ResourceInstance, holds: Sequence[Hold]) -> None:
        for link in self._links.pop(instance.id, ()):
            for prefix in _prefixes(link):
                self._by_prefix[prefix].pop((instance.id, link), None)
        self._links[instance.id] = [each.link for each in holds]
        for each in holds:
            for prefix in _prefixes(each.link):
                self._by_prefix[prefix][instance.id, each.link] = instance, each

    def links_of(self, instance: ResourceInstance) -> Sequence[Link]:
        return self._links.get(instance.id, ())

    def find(self, prefix: Link) -> list[tuple[ResourceInstance, Hold]]:
        return list(self._by_prefix.get(prefix, {}).values())


def _prefixes(link: Link) -> Iterator[Link]:
    return (link[:length] for length in range(2, len(link) + 1))


class _LinkIndexes:
    """The link indexes of one tree: its own, and a cached one of the project's other stacks."""

    def __init__(self, engine: EngineContext) -> None:
        self.here, self._elsewhere = _Index(), _Index()
        self.stack_names: dict[str, str] = {}
        self._fresh_until = 0.0
        self._kinds: list[str] = []
        for _, instance in engine.tree.walk(engine.tree.root.id):
            self.here.enter(instance, holds_of(engine, instance))

    def elsewhere(self, engine: EngineContext) -> _Index:
        if time.monotonic() >= self._fresh_until:
            root, store = engine.tree.root, engine.store
            alone = all(each.id == root.id for each in store.roots(living=True, project_id=root.project_id))
            self._kinds = [] if alone else self._kinds or _kinds_with_links(engine.catalog)
            started, self._elsewhere, self.stack_names = time.monotonic(), _Index(), {}
            for stack_name, instance in store.instances_of(self._kinds, root) if self._kinds else ():
                self.stack_names[instance.id] = stack_name
                self._elsewhere.enter(instance, holds_of(engine, instance))
            self._fresh_until = started + _REREAD_FACTOR * max(time.monotonic() - started, 0.002)
        return self._elsewhere


_INDEXES: WeakKeyDictionary[Tree, _LinkIndexes] = WeakKeyDictionary()


def _kinds_with_links(catalog: TypeCatalog) -> list[str]:
    kinds = []
    for name in catalog.names():
        with suppress(SetpointError):  # A plug-in that cannot be loaded.
            if (found := catalog.get(name)) and has_links(found):
                kinds.append(name)
    return kinds


class StoredLinks:
    """Implements `model.links.Links` for one instance."""

    def __init__(self, engine: EngineContext, instance: ResourceInstance) -> None:
        self._engine, self._tree, self._instance = engine, engine.tree, instance

    @property
    def _known(self) -> _LinkIndexes:
        if self._tree not in _INDEXES:
            _INDEXES[self._tree] = _LinkIndexes(self._engine)
        return _INDEXES[self._tree]

    @property
    def converging(self) -> bool:
        return bool(self._tree.operation and self._tree.operation.converge)

    def held(self) -> Mapping[Link, Hold]:
        return {each.link: each for each in holds_of(self._engine, self._instance)}

    def reindex(self) -> None:
        if known := _INDEXES.get(self._tree):
            known.here.enter(self._instance, holds_of(self._engine, self._instance))

    def was_retained(self, link: Link) -> bool:
        return self._engine.store.was_retained(retention_mark(self._instance, link))

    def is_managed(self, object_id: str) -> bool:
        return any(not each.external for each in self._tree.holders(object_id))

    def is_going(self, object_id: str) -> bool:
        tree = self._tree
        return self._is_final() and any(each.id in tree.leaving for each in tree.holders(object_id))

    def _is_final(self) -> bool:
        """Whether the operation has no way back."""
        operation = self._tree.operation
        return operation is not None and operation.revision_id in (None, self._tree.root.good_revision_id)

    def others(self, link: Link) -> Iterator[tuple[ResourceInstance, Holder]]:
        known, tree = self._known, self._tree
        for other, hold in known.here.find(link):
            if other.id != self._instance.id and tree.has(other):
                line = [other, *tree.holders_above(other)]
                name = tree.path_of(other)
                leaving = other.verb is Verb.DELETE or any(each.id in tree.leaving for each in line)
                yield other, self._holder(other, hold, name, line, here=True, leaving=leaving)
        for other, hold in known.elsewhere(self._engine).find(link):
            name = f"{other.name} of stack {known.stack_names[other.id]}"
            yield (
                other,
                self._holder(other, hold, name, [other], here=False, leaving=other.verb is Verb.DELETE),
            )

    def _holder(
        self,
        other: ResourceInstance,
        hold: Hold,
        name: str,
        line: list[ResourceInstance],
        *,
        here: bool,
        leaving: bool,
    ) -> Holder:
        if other.external or self._engine.store.was_retained(retention_mark(other, hold.link)):
            hold = replace(hold, ours=False)
        # Inside one retained stack, resources still come and go.
        shared = {each.id for each in (self._instance, *self._tree.holders_above(self._instance))}
        retained = any(
            each.external or each.deletion_policy == "Retain" for each in line if each.id not in shared
        )
        return Holder(name, hold, other.physical_id, other.properties, here, leaving, retained)

    def holders(self, link: Link) -> Sequence[Holder]:
        return [holder for _, holder in self.others(link)]

    def holder(self, link: Link, test: Callable[[Holder], bool] = bool) -> Holder | None:
        return next((holder for _, holder in self.others(link) if test(holder)), None)

    def declared_elsewhere(self, link: Link) -> str | None:
        own = [each for each in self._known.here.links_of(self._instance) if each[: len(link)] == link]
        found = (self.holder(each, lambda holder: holder.stays) for each in own or [link])
        return next((holder.name for holder in found if holder), None)
