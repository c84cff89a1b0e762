"""What Placement knows of hosts: traits, capacity, and the providers that outlive a service."""

import asyncio
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from setpoint.hosts.nova import Record
from setpoint.model.cloud import Cloud, Conflict, Query
from setpoint.model.values import Json

VERSION = "1.29"
"""The microversion in use: consumers have generations, and candidates have their whole provider tree."""
CUSTOM_TRAIT = re.compile(r"CUSTOM_[A-Z0-9_]{1,248}")
TRAIT_RULE = "CUSTOM_ followed by capitals, digits and underscores"
_TRIES = 5


async def _get(cloud: Cloud, path: str, query: Query | None = None) -> Json:
    return await cloud.service("placement").get(path, query, version=VERSION)


async def providers(cloud: Cloud, **query: str) -> list[Record]:
    return list((await _get(cloud, "/resource_providers", query))["resource_providers"])


async def provider(cloud: Cloud, provider_id: str) -> Record | None:
    path = f"/resource_providers/{provider_id}"
    found: Record | None = await cloud.service("placement").get_or_none(path, version=VERSION)
    return found


def custom(traits: Collection[str]) -> frozenset[str]:
    return frozenset(trait for trait in traits if trait.startswith("CUSTOM_"))


async def traits(cloud: Cloud, provider_id: str) -> list[str]:
    return list((await _get(cloud, f"/resource_providers/{provider_id}/traits"))["traits"])


async def set_custom_traits(cloud: Cloud, provider_id: str, wanted: frozenset[str]) -> list[str]:
    """Set a provider's custom traits, and return all its traits. The request must repeat Nova's own."""
    placement, path, tries = cloud.service("placement"), f"/resource_providers/{provider_id}/traits", 0
    while True:
        found = await _get(cloud, path)
        present = set(found["traits"])
        if custom(present) == wanted:
            return sorted(present)
        for trait in sorted(wanted - present):
            await placement.put(f"/traits/{trait}", version=VERSION)
        result = sorted(present - custom(present) | wanted)
        try:
            await placement.put(path, found | {"traits": result}, version=VERSION)
            return result
        except Conflict:
            if (tries := tries + 1) == _TRIES:
                raise


@dataclass
class Capacity:
    """The capacity of a provider and its children, by resource class, including overcommit."""

    total: Counter[str] = field(default_factory=Counter)
    used: Counter[str] = field(default_factory=Counter)
    traits: set[str] = field(default_factory=set)


async def summaries(
    cloud: Cloud, amounts: Mapping[str, int] = {"MEMORY_MB": 1}, required: Sequence[str] = ()
) -> dict[str, Record]:
    """Every provider, by id, of the trees that are candidates for this request."""
    query = {"resources": ",".join(f"{name}:{amount}" for name, amount in amounts.items())}
    query |= {"required": ",".join(required)} if required else {}
    return dict((await _get(cloud, "/allocation_candidates", query))["provider_summaries"])


async def inventories(cloud: Cloud, provider_id: str) -> dict[str, Record]:
    path = f"/resource_providers/{provider_id}/inventories"
    found = await cloud.service("placement").get_or_none(path, version=VERSION)
    return found["inventories"] if found else {}


def capacity_of(inventory: Record) -> int:
    return int((inventory["total"] - inventory["reserved"]) * inventory["allocation_ratio"])


async def capacities(cloud: Cloud, roots: Collection[str]) -> dict[str, Capacity]:
    """The capacity of providers. It takes one request, and more only for those that are full."""
    found: dict[str, Capacity] = {}
    for summary in (await summaries(cloud)).values():
        capacity = found.setdefault(summary["root_provider_uuid"], Capacity())
        capacity.total.update({name: each["capacity"] for name, each in summary["resources"].items()})
        capacity.used.update({name: each["used"] for name, each in summary["resources"].items()})
        capacity.traits.update(summary["traits"])
    full = [root for root in roots if root not in found]
    return found | dict(
        zip(full, await asyncio.gather(*(_capacity(cloud, root) for root in full)), strict=True)
    )


async def _capacity(cloud: Cloud, root: str) -> Capacity:
    capacity = Capacity()
    if found := await inventories(cloud, root):
        capacity.total.update({name: capacity_of(each) for name, each in found.items()})
        capacity.used.update((await _get(cloud, f"/resource_providers/{root}/usages"))["usages"])
    return capacity


async def consumers(cloud: Cloud, tree: Sequence[Record]) -> dict[str, Counter[str]]:
    """What each server or migration holds on these providers."""
    held: dict[str, Counter[str]] = {}
    for each in tree:
        found = await _get(cloud, f"/resource_providers/{each['uuid']}/allocations")
        for consumer, allocation in found["allocations"].items():
            held.setdefault(consumer, Counter()).update(allocation["resources"])
    return held


async def delete_tree(cloud: Cloud, root: str) -> None:
    tree = await providers(cloud, in_tree=root)
    parents = {each["uuid"]: each["parent_provider_uuid"] for each in tree}
    for consumer in await consumers(cloud, tree):
        await _release(cloud, consumer, parents.keys())

    def depth(uuid: str | None) -> int:
        return 0 if uuid is None else 1 + depth(parents.get(uuid))

    for uuid in sorted(parents, key=depth, reverse=True):
        await cloud.service("placement").delete(f"/resource_providers/{uuid}", version=VERSION)


async def _release(cloud: Cloud, consumer: str, ours: Collection[str]) -> None:
    """Remove a consumer's allocations on these providers. A DELETE would also free those on its new host."""
    path = f"/allocations/{consumer}"
    for tries_left in reversed(range(_TRIES)):
        found = await _get(cloud, path)
        held = found["allocations"]
        rest = {uuid: {"resources": each["resources"]} for uuid, each in held.items() if uuid not in ours}
        if len(rest) == len(held):
            return
        try:
            await cloud.service("placement").put(path, found | {"allocations": rest}, version=VERSION)
            return
        except Conflict:
            if not tries_left:
                raise
