"""Providers, and what consumers hold on them. Both Nova and the API write through these functions."""

from collections import Counter
from collections.abc import Mapping

from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row

Allocations = Mapping[str, Mapping[str, int]]
"""By provider, then by resource class."""


def add_provider(cloud: Cloud, id: str, name: str, parent: Row | None = None, **fields: object) -> Row:
    place = {"parent": parent and parent["id"], "root": parent["root"] if parent else id}
    empty = {"generation": 0, "inventories": {}, "traits": [], "used": {}}
    return cloud.providers.add({"id": id, "name": name} | place | empty | fields)


def inventory(total: int, reserved: int = 0, allocation_ratio: float = 1.0) -> Row:
    units = {"min_unit": 1, "max_unit": total, "step_size": 1}
    return {"total": total, "reserved": reserved, "allocation_ratio": allocation_ratio, **units}


def capacity(inventory: Row) -> int:
    return int((inventory["total"] - inventory["reserved"]) * inventory["allocation_ratio"])


def fits(provider: Row, demand: Mapping[str, int]) -> bool:
    return all(
        (stock := provider["inventories"].get(name))
        and amount <= min(stock["max_unit"], capacity(stock) - provider["used"].get(name, 0))
        for name, amount in demand.items()
    )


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
