"""Which of a project's objects a stack of this state or of Heat owns."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from setpoint.engine.operations.importing import heat
from setpoint.engine.plan.ownership import is_managed_elsewhere
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import GENERATED_NAME
from setpoint.engine.state.tree import Tree
from setpoint.model.capabilities import Capturable, Naming
from setpoint.model.cloud import NotFound
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import ResourceType, TypeCatalog


class Owners:
    def __init__(self, engine: EngineContext) -> None:
        self._engine = engine
        self._by_id: dict[str, list[tuple[ResourceType | None, str]]] = defaultdict(list)
        self._by_token: dict[str, str] = {}
        self.heat_stacks: set[str] = set()
        root = engine.tree.root
        for stack in engine.store.roots(living=True, region=root.region, project_id=root.project_id):
            for _, instance in Tree(engine.store.read_stack(stack)).walk(stack.id):
                self._add_instance(instance, stack.name)

    def _add_instance(self, instance: ResourceInstance, stack: str) -> None:
        if not instance.external:
            self._by_token[instance.token] = owner = f"stack {stack}"
            self._add(instance.physical_id, self._engine.catalog.get(instance.kind), owner)
            for part in instance.parts.values():
                self._add(part, None, owner)

    def _add(self, object_id: str | None, kind: ResourceType | None, owner: str) -> None:
        if object_id:
            self._by_id[object_id].append((kind, owner))

    def add_marked(self, marked: Iterable[tuple[ResourceType, str, str]]) -> None:
        for kind, object_id, owner in marked:
            self._add(object_id, kind, owner)

    async def add_heats(self) -> None:
        api, ours = self._engine.cloud.service(heat.SERVICE), await heat.list_stacks(self._engine.cloud)

        async def add(stack: heat.Stack) -> None:
            self.heat_stacks.add(stack.name)
            with suppress(NotFound):
                await stack.read_resources()
            for _, resource in stack.walk():
                kind = self._engine.catalog.get(resource.row["resource_type"])
                self._add(resource.physical_id, kind, f"Heat's stack {stack.name}")

        await asyncio.gather(*(add(heat.Stack(api, each["stack_name"], each["id"])) for each in ours))

    def of_object(self, object_id: str) -> str | None:
        """The owner of the object with this id. A link that has the same id does not count."""
        held = self._by_id.get(object_id, ())
        return next((owner for kind, owner in held if not (kind and Capturable.of(kind).is_link)), None)

    def of(self, kind: ResourceType, object_id: str, name: str = "", token: str | None = None) -> str | None:
        """A create whose answer is still to come is known by its token, or in Heat by its generated name."""
        if Capturable.of(kind).is_link:
            return next(
                (owner for other, owner in self._by_id.get(object_id, ()) if _alike(kind, other)), None
            )
        if owner := self.of_object(object_id):
            return owner
        if is_managed_elsewhere(self._engine, kind, object_id):
            return "a stack of another project"
        if GENERATED_NAME.fullmatch(name):
            starts = (name[:at] for at, letter in enumerate(name) if letter == "-")
            if stack := next((each for each in starts if each in self.heat_stacks), None):
                return f"Heat's stack {stack}"
        return self._by_token.get(token or "")


def capturable_types(catalog: TypeCatalog) -> list[ResourceType]:
    kinds = filter(None, map(catalog.get, catalog.names()))
    return [kind for kind in kinds if Capturable.of(kind).is_captured()]


def _alike(kind: ResourceType, other: ResourceType | None) -> bool:
    return other is not None and kind.name in (other.name, Naming.of(other).alias_of)
