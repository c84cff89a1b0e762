"""Reads a whole project, and sets apart what no stack owns."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from setpoint.engine.operations.capture.owners import Owners, capturable_types
from setpoint.engine.operations.importing import heat
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import GENERATED_NAME, mark_of
from setpoint.model.capabilities import Capturable, Naming
from setpoint.model.capture import Found
from setpoint.model.cloud import CloudError
from setpoint.model.marks import mark_in
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean
from setpoint.model.resource_type import ResourceType

_ANOTHER_STATE = "a stack of another state"
_WORD = re.compile(r"QoS|[A-Z]+(?![a-z])\d*|[A-Z][a-z]+")


@dataclass(frozen=True, eq=False)
class Item:
    """An object with its type."""

    type: ResourceType
    found: Found

    @property
    def noun(self) -> str:
        return "_".join(_WORD.findall(self.type.name.rpartition("::")[2])).lower()


@dataclass
class Inventory:
    unmanaged: list[Item] = field(default_factory=list)
    owned: list[tuple[Item, str]] = field(default_factory=list)
    """Each with its owner."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """By service, why it could not be read."""
    marked: dict[str, str] = field(default_factory=dict)
    """By id, the owners that only a mark tells of."""

    def notes(self) -> Iterator[str]:
        counts = Counter(owner for _, owner in self.owned if owner.startswith("Heat"))
        for owner, count in sorted(counts.items()):
            yield f"{count:,} objects of {owner} are left out. `setpoint import` takes over such a stack."
        for owner, count in sorted(Counter(self.marked.values()).items()):
            advice = " If that state is lost, `capture -t` finds them." * (owner == _ANOTHER_STATE)
            yield (
                f"{count:,} objects are left out, since by their marks they belong to {owner}.{advice} "
                "If nothing manages them any more, --ignore-marks takes them too."
            )


def refusal(unreadable: dict[str, str]) -> SetpointError:
    lines = (
        f"The {service} service cannot be read: {why.rstrip('.')}."
        for service, why in sorted(unreadable.items())
    )
    options = " ".join(f"--ignore-service {each}" for each in sorted(unreadable))
    return SetpointError(" ".join([*lines, f"Try again, or leave that out with {options}."]))


async def read_owners(engine: EngineContext, ignored: Collection[str]) -> Owners:
    """Without Heat's answer nothing can be called unmanaged, so that failure ends the search."""
    services = {heat.SERVICE, *(kind.service for kind in capturable_types(engine.catalog))}
    for each in set(ignored) - services:
        advice = did_you_mean(each, services) or f"It is one of {', '.join(sorted(services))}."
        raise InvalidInput(Problem(f"No service is called {each!r}.", suggestion=advice))
    owners = Owners(engine)
    if heat.SERVICE not in ignored and engine.cloud.offers(heat.SERVICE):
        try:
            await owners.add_heats()
        except CloudError as error:
            raise refusal({heat.SERVICE: f"{error}. So it is not known what Heat's stacks own."}) from None
    return owners


class _Project:
    """Implements `Project`."""

    def __init__(self, engine: EngineContext, owners: Owners, ignored: Collection[str]) -> None:
        self.cloud, self._owners, self._ignored = engine.cloud, owners, ignored
        self.types = [
            kind for kind in capturable_types(engine.catalog) if not kind.service or self.offers(kind.service)
        ]
        self._read: dict[str, asyncio.Future[Sequence[Found]]] = {}

    def offers(self, service_type: str) -> bool:
        return service_type not in self._ignored and self.cloud.offers(service_type)

    def is_owned(self, object_id: str) -> bool:
        return self._owners.of_object(object_id) is not None

    async def found(self, kind: str) -> Sequence[Found]:
        providers = (each for each in self.types if Naming.of(each).provides == kind)
        return [found for each in providers for found in await self.of_type(each)]

    async def of_type(self, kind: ResourceType) -> Sequence[Found]:
        if kind.name not in self._read:
            self._read[kind.name] = asyncio.ensure_future(self._describe(kind))
        return await self._read[kind.name]

    async def _describe(self, kind: ResourceType) -> Sequence[Found]:
        if kind.extension and not await self.cloud.has_extension(kind.extension):
            return ()
        return await Capturable.of(kind).describe(self)


async def take_inventory(
    engine: EngineContext, ignored: Collection[str] = (), *, by_marks: bool = False
) -> Inventory:
    """With `by_marks`, what has the mark of another state or tool counts as owned."""
    owners = await read_owners(engine, ignored)
    inventory = await _sort_out(engine, owners, ignored)
    if by_marks and (marked := _marked_by_others(engine, inventory.unmanaged)):
        # How an object is described depends on which of its parts are owned.
        owners.add_marked((item.type, item.found.id, owner) for item, owner in marked.items())
        inventory = await _sort_out(engine, owners, ignored)
        inventory.marked = {item.found.id: owner for item, owner in marked.items()}
    return inventory


def _marked_by_others(engine: EngineContext, items: Sequence[Item]) -> dict[Item, str]:
    """The objects with another's mark, and all that goes with them, each with its owner."""
    marks = {mark_in(item.found.token or "") for item in items} - {None}

    def owner_of(found: Found) -> str | None:
        # An object with no room for a token has a name that starts with its stack's.
        name = found.name if marks and GENERATED_NAME.fullmatch(found.name) else ""
        stacks = (replace(engine.tree.root, name=name[:at]) for at, each in enumerate(name) if each == "-")
        is_marked = found.token or any(mark_of(each) in marks for each in stacks)
        return _ANOTHER_STATE if is_marked and not engine.store.was_retained(found.id) else found.manager

    followers = defaultdict(list)
    for item in items:
        # A link may have the id of one of its ends.
        for whole in (*item.found.goes_with, *([item.found.id] * Capturable.of(item.type).is_link)):
            followers[whole].append(item)
    marked = {item: owner for item in items if (owner := owner_of(item.found))}
    waiting = list(marked)
    for item in waiting:
        for each in () if Capturable.of(item.type).is_link else followers[item.found.id]:
            if each not in marked:
                marked[each] = marked[item]
                waiting.append(each)
    return marked


async def _sort_out(engine: EngineContext, owners: Owners, ignored: Collection[str]) -> Inventory:
    project, inventory = _Project(engine, owners, ignored), Inventory()

    async def read(kind: ResourceType) -> list[Item]:
        try:
            found = await project.of_type(kind)
        except CloudError as error:
            inventory.unreadable.setdefault(error.service or kind.service, engine.redactor.scrub(str(error)))
            return []
        return [
            Item(kind, each) for each in sorted(found, key=lambda each: (each.name, each.created, each.id))
        ]

    items = [item for found in await asyncio.gather(*map(read, project.types)) for item in found]
    inside = {key for item in items for key in item.found.attributes}
    items = [item for item in items if item.found.id not in inside]
    direct = {item: owners.of(item.type, item.found.id, item.found.name, item.found.token) for item in items}
    by_id = {item.found.id: owner for item, owner in direct.items() if not Capturable.of(item.type).is_link}
    for item, owner in direct.items():
        wholes = [by_id.get(each) or owners.of_object(each) for each in item.found.part_of]
        if owner := owner or (wholes[0] if wholes and all(wholes) else None):
            inventory.owned.append((item, owner))
        else:
            inventory.unmanaged.append(item)
    return inventory
