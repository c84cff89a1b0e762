"""Providers, and what consumers hold on them. Both Nova and the API write through these functions."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import product

from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row

Allocations = Mapping[str, Mapping[str, int]]
"""By provider, then by resource class."""


def add_provider(cloud: Cloud, id: str, name: str, parent: Row | None = None, **fields: object) -> Row:
    place = {"parent": parent and parent["id"], "root": parent["root"] if parent else id}
    empty = {"generation": 0, "inventories": {}, "traits": [], "used": {}}
    return cloud.providers.add({"id": id, "name": name} | place | empty | fields)


def inventory(total: int, reserved: int = 0, allocation_ratio: float = 1.0, **given: int) -> Row:
    units = {"min_unit": 1, "max_unit": total, "step_size": 1} | given
    return {"total": total, "reserved": reserved, "allocation_ratio": allocation_ratio, **units}


def capacity(inventory: Row) -> int:
    return int((inventory["total"] - inventory["reserved"]) * inventory["allocation_ratio"])


def fits(provider: Row, demand: Mapping[str, int]) -> bool:
    return all(
        (stock := provider["inventories"].get(name))
        and amount % stock["step_size"] == 0
        and stock["min_unit"]
        <= amount
        <= min(stock["max_unit"], capacity(stock) - provider["used"].get(name, 0))
        for name, amount in demand.items()
    )


def offer(
    cloud: Cloud, root: str, demand: Mapping[str, int], traits: Collection[str] = ()
) -> Allocations | None:
    """What a provider tree would allocate. Only providers that supply something count for the traits.

    A trait that starts with `!` is forbidden.
    """
    required, forbidden = {t for t in traits if t[0] != "!"}, {t[1:] for t in traits if t[0] == "!"}
    tree = [each for each in cloud.providers.find("root", root) if forbidden.isdisjoint(each["traits"])]
    for chosen in product(*([each for each in tree if fits(each, {name: demand[name]})] for name in demand)):
        if required <= {trait for each in chosen for trait in each["traits"]}:
            allocations: dict[str, dict[str, int]] = {}
            for name, provider in zip(demand, chosen, strict=True):
                allocations.setdefault(provider["id"], {})[name] = demand[name]
            return allocations
    return None


def held_by(cloud: Cloud, consumer_id: str) -> dict[str, Mapping[str, int]]:
    consumer = cloud.consumers.get(consumer_id)
    return dict(consumer["allocations"]) if consumer else {}


def assign(cloud: Cloud, consumer_id: str, allocations: Allocations, owner: Row) -> None:
    """Replace all that the consumer holds. With nothing left, it ceases to exist."""
    old = cloud.consumers.get(consumer_id)
    before = old["allocations"] if old else {}
    for provider in cloud.providers.find_any("id", {*before, *allocations}):
        used = Counter(provider["used"]) + Counter(allocations.get(provider["id"], {}))
        used -= Counter(before.get(provider["id"], {}))
        cloud.providers.save(provider, used=used, generation=provider["generation"] + 1)
    if old:
        cloud.consumers.remove(old)
    if allocations:
        names = {name: owner[name] for name in ("project_id", "user_id")}
        generation = old["generation"] + 1 if old else 1
        cloud.consumers.add(
            {"id": consumer_id, "allocations": allocations, "generation": generation, **names}
        )


def obstacle_to_deletion(cloud: Cloud, provider: Row) -> tuple[str, str] | None:
    """The message and the code of Placement's refusal."""
    if cloud.providers.count("parent", provider["id"]):
        return "It has child resource providers.", "placement.resource_provider.cannot_delete_parent"
    if cloud.consumers.count("provider", provider["id"]):
        return "Resource provider has allocations.", "placement.resource_provider.inuse"
    return None
