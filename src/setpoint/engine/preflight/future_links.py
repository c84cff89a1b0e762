"""The links in a template, as far as they can be told before its resources are reached.

An update that drops a link looks here first. A resource that takes the link over often depends on the one
that drops it, and so has yet to be made.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

from setpoint.engine.plan.decision import stand_in
from setpoint.engine.plan.desired import DesiredState, evaluate
from setpoint.engine.plan.pins import PropertyPath, pin
from setpoint.engine.plan.scope import Outcome, Scope, open_stored, root_scope
from setpoint.engine.refresh.links import has_links, holds_of
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.containers import declared_type, is_container
from setpoint.model.capabilities import Linking
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.removals import Link
from setpoint.model.schema import Property
from setpoint.model.values import Properties, Unknown, Value, is_known, same


class FutureLinks:
    def __init__(self, revision_id: str | None, top: str = "") -> None:
        """`top` is the path of the nested stack that is updated by itself, if any."""
        self.revision_id, self.top = revision_id, top
        self._paths: dict[Link, list[str]] | None = None
        self._reading = asyncio.Lock()

    async def paths(self, engine: EngineContext, link: Link) -> Sequence[str]:
        """The paths of the resources that declare this link."""
        async with self._reading:
            if self._paths is None:
                self._paths = await self._read(engine)
        return self._paths.get(link, ())

    async def _read(self, engine: EngineContext) -> dict[Link, list[str]]:
        paths: dict[Link, list[str]] = defaultdict(list)
        if self.revision_id:
            observer, bundle = Observer(engine), engine.store.revision(self.revision_id)

            def declared() -> list[tuple[Link, str]]:
                top = open_stored(observer, bundle, self.top)[1].inner if self.top else None
                return list(_links_in(top or root_scope(observer, bundle)))

            for link, path in await observer.resolve(declared):
                paths[link].append(path)
        return paths


def _links_in(scope: Scope) -> Iterator[tuple[Link, str]]:
    tree = scope.observer.engine.tree
    for name in TopologicalSorter(scope.edges).static_order():
        resource_type = declared_type(scope.definition.resources[name])
        stored = (each for each in tree.instances(scope.stack_id, name) if each.kind == resource_type.name)
        instance = next((each for each in stored if each.physical_id), None)
        scope.outcomes[name] = Outcome(instance if instance and instance.made else None)
        try:
            if is_container(resource_type):
                outcome = scope.outcomes[name] = scope.open(name, instance, evaluate(scope, name).marked)
                yield from _links_in(outcome.inner) if outcome.inner else ()
            elif has_links(resource_type) and (desired := evaluate(scope, name)).external_id is None:
                yield from ((link, desired.path) for link in links_desired(scope.observer, desired, instance))
        except SetpointError:
            continue  # The operation reports it when it gets there.


def links_desired(
    observer: Observer, desired: DesiredState, instance: ResourceInstance | None
) -> Iterable[Link]:
    def resolve(kind: str, text: Value, _path: PropertyPath) -> Value:
        found = text if observer.engine.tree.holders(text) else observer.resolve_name(kind, text)
        return found if isinstance(found, str) else Unknown(text)

    properties, _ = pin(
        desired.type.properties, desired.properties, instance.pins if instance else {}, resolve
    )
    if instance and instance.made and not instance.attempts and same(instance.properties, properties):
        return [each.link for each in holds_of(observer.engine, instance) if each.declared]
    return links_with(desired, properties, instance)


def links_with(
    desired: DesiredState, properties: Properties, instance: ResourceInstance | None
) -> Iterable[Link]:
    """The links that the instance, or a new one, would declare with these properties."""
    schema = desired.type.properties
    state = replace(stand_in(desired, ""), physical_id=instance.physical_id if instance else None, made=False)
    state.properties = {key: _known_part(schema.get(key), value) for key, value in properties.items()}
    return Linking.of(desired.type).links(state)


def _known_part(schema: Property | None, value: Value) -> Value:
    """Unknown text becomes text that matches nothing, and anything else that is unknown is left out."""
    if is_known(value):
        return value
    if isinstance(value, list):
        items = (_known_part(schema and schema.items, each) for each in value)
        return [each for each in items if each is not None]
    if isinstance(value, dict):
        inner = (schema and schema.properties) or {}
        return {key: _known_part(inner.get(key), each) for key, each in value.items()}
    return "(unknown)" if schema and schema.kind == "string" else None
