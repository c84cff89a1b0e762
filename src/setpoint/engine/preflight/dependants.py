"""Finds the instances that must be deleted before another can be made, and their dependants."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from setpoint.engine.plan.clashes import clashes
from setpoint.engine.plan.policies import is_retained
from setpoint.engine.preflight.losses import data_held
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import Cascading, Linking
from setpoint.model.records import ResourceInstance
from setpoint.model.removals import Link
from setpoint.model.resource_type import Effect, ResourceType
from setpoint.model.values import Properties, Unknown, leaves

_COMMON = 32
"""A value that more instances than this share, such as an image, is not checked for clashes."""


def bare_links(engine: EngineContext, instance: ResourceInstance) -> list[Link]:
    """The links of an instance that is only links. Empty for one with an object, such as a server."""
    kind = engine.type_of(instance)
    return [] if kind.carries_token(instance) or kind.local else list(Linking.of(kind).links(instance))


def _texts(properties: Properties) -> set[str]:
    return {leaf for leaf in leaves(dict(properties)) if leaf and isinstance(leaf, str)}


class Leaving:
    """The instances that leave the stack, indexed so that not each is compared with each new resource."""

    def __init__(self, instances: Iterable[ResourceInstance]) -> None:
        self._by_kind: dict[str, list[ResourceInstance]] = defaultdict(list)
        self._by_value: dict[tuple[str, str], list[ResourceInstance]] = defaultdict(list)
        for instance in instances:
            self._by_kind[instance.kind].append(instance)
            for text in _texts(instance.properties):
                self._by_value[instance.kind, text].append(instance)

    def clashing(self, kind: ResourceType, properties: Properties) -> list[ResourceInstance]:
        candidates = self._by_kind.get(kind.name, [])
        if len(candidates) > _COMMON:
            sharing = (self._by_value.get((kind.name, text), []) for text in _texts(properties))
            candidates = [each for found in sharing if len(found) <= _COMMON for each in found]
        return [each for each in dict.fromkeys(candidates) if each.made and clashes(kind, each, properties)]


@dataclass
class Displacement:
    dependants: list[ResourceInstance] = field(default_factory=list)
    """The instances to delete first, each before what it uses. Those still declared are made again."""
    obstacles: list[str] = field(default_factory=list)

    @property
    def objection(self) -> str | None:
        if not self.obstacles:
            return None
        return (
            f"It has to be deleted before its successor is made, but is used by {'; '.join(self.obstacles)}. "
            "Move that off it first, or give the successor values that do not clash."
        )


class Dependants:
    """Finds the dependants of an instance that is deleted before its successor is made."""

    def __init__(self, engine: EngineContext, leaving: Container[str]) -> None:
        """`leaving` has the ids of the instances that are deleted in any case."""
        self._engine, self._leaving = engine, leaving

    async def of(self, instance: ResourceInstance) -> Displacement:
        displacement = Displacement()
        await self._add(instance, displacement, {instance.id})
        return displacement

    async def _add(self, instance: ResourceInstance, displacement: Displacement, seen: set[str]) -> None:
        if not instance.made:
            return
        for dependant in await self._direct(instance, displacement.obstacles):
            if dependant.id not in seen:
                seen.add(dependant.id)
                await self._add(dependant, displacement, seen)
                displacement.dependants.append(dependant)

    async def _direct(self, instance: ResourceInstance, obstacles: list[str]) -> Sequence[ResourceInstance]:
        engine = self._engine
        usages = await Cascading.of(engine.type_of(instance)).usages(ReadingContext(engine, instance))
        if usages is None:
            return [each for each in self._replaced_with(instance) if not await self._must_stay(each)]
        found = []
        for usage in (each for each in usages if not each.lets_go):
            user = next((each for id_ in usage.ids for each in self._standing_for(id_)), None)
            if user is None:
                obstacles.append(f"{usage.description}, which this stack does not manage")
            elif why := await self._must_stay(user):
                obstacles.append(f"{engine.tree.path_of(user)}, which {why}")
            else:
                found.append(user)
        return found

    def _standing_for(self, object_id: str) -> list[ResourceInstance]:
        """The instances that have this id, or else those that hold the link with this id."""
        tree = self._engine.tree
        return tree.holders(object_id) or [
            each
            for _, each in tree.walk(tree.root.id)
            if any(":".join(link[1:]) == object_id for link in bare_links(self._engine, each))
        ]

    async def _must_stay(self, instance: ResourceInstance) -> str | None:
        if is_retained(instance):
            return "is external" if instance.external else "is retained"
        held = None if instance.id in self._leaving else await data_held(self._engine, instance)
        return held and f"would have to be replaced, and so lose {held}"

    def _replaced_with(self, instance: ResourceInstance) -> Iterator[ResourceInstance]:
        """The instances that have this one's id in a property which cannot be changed in place."""
        object_id = self._engine.identity(instance)[1]  # A link may have the physical id of one of its ends.
        for other, key in self._mentions.get(object_id or "", ()):
            kind, after = self._engine.type_of(other), {**other.properties, key: Unknown(instance.name)}
            if other is not instance and kind.effect(key, other.properties, after) is Effect.REPLACE:
                yield other

    @cached_property
    def _mentions(self) -> Mapping[str, list[tuple[ResourceInstance, str]]]:
        tree, mentions = self._engine.tree, defaultdict(list)
        for _, other in tree.walk(tree.root.id):
            kind = self._engine.type_of(other)
            if other.physical_id and not kind.local and not tree.inner_stack(other):
                for key, value in other.properties.items():
                    if isinstance(value, str) and key in kind.properties and kind.properties[key].refers_to:
                        mentions[value].append((other, key))
        return mentions
