"""The cloud's hosts as they are now: as a listing, and as a hosts file."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping

from setpoint.hosts import disabling, nova, placement
from setpoint.hosts.selection import Selection
from setpoint.model.cloud import Cloud
from setpoint.model.problems import Problem
from setpoint.model.values import Json
from setpoint.resources.nova import aggregates
from setpoint.resources.nova.aggregate_rules import ZONE_KEY, Aggregate

_RESOURCES = {"vcpus": "VCPU", "memory_mb": "MEMORY_MB", "disk_gb": "DISK_GB"}


def memberships(present: Mapping[str, Aggregate]) -> defaultdict[str, list[Aggregate]]:
    joined = defaultdict(list)
    for name in sorted(present):
        for host in present[name].hosts:
            joined[host].append(present[name])
    return joined


async def list_hosts(cloud: Cloud, selection: Selection) -> list[dict[str, Json]]:
    """The compute hosts. Capacity comes from Placement, which counts overcommit and is always current."""
    services = await nova.admin_services(cloud)
    nodes = await nova.all_nodes(cloud, with_servers="true")
    joined = memberships(await aggregates.read_all(cloud.compute))
    capacities = await placement.capacities(cloud, [node["id"] for each in nodes.values() for node in each])
    rows = []
    for name in await selection.resolve(services, cloud, reading=True):
        own, service = nodes.get(name, []), services[name]
        row = {
            "host": name,
            "status": service["status"].lower(),
            "state": service.get("state", "unknown"),
            "forced_down": service.get("forced_down", False),
            "disabled_reason": service.get("disabled_reason"),
            "zone": service.get("zone"),
            "aggregates": [each.name for each in joined[name]],
            "servers": len({each["uuid"] for node in own for each in node.get("servers", ())})
            if own
            else None,
        }
        for key, resource in _RESOURCES.items():
            row[f"{key}_used"] = sum(capacities[node["id"]].used[resource] for node in own) if own else None
            row[key] = sum(capacities[node["id"]].total[resource] for node in own) if own else None
        rows.append(row)
    return rows


async def export(cloud: Cloud, selection: Selection) -> tuple[dict[str, Json], list[Problem]]:
    """A hosts file that matches the cloud, and warnings of what such a file cannot express.

    It has the selected hosts, and their aggregates with all members, since a list of members is complete.
    """
    services = await nova.admin_services(cloud)
    nodes = await nova.all_nodes(cloud, with_servers="true")
    warnings = []

    async def describe(name: str) -> dict[str, Json]:
        entry: dict[str, Json] = {}
        own, service = nodes.get(name, []), services[name]
        traits = {placement.custom(await placement.traits(cloud, node["id"])) for node in own}
        if len(traits) == 1:
            entry["traits"] = sorted(traits.pop())
        elif traits:
            warnings.append(f"The traits of {name} are left out, since its hypervisors differ in them")
        if roll := disabling.by_roll(service):
            warnings.append(
                f"{name} is disabled by the roll {roll}. Its maintenance is left out, as it will pass"
            )
        elif service["status"] == "disabled" and any(node.get("servers") for node in own):
            warnings.append(
                f"{name} is disabled but holds servers. Its maintenance is left out, as it would drain it"
            )
        elif service["status"] == "disabled":
            entry["maintenance"] = "manual"
            entry |= {"reason": reason} if (reason := disabling.reason_of(service)) else {}
        return entry

    chosen = set(await selection.resolve(services, cloud, reading=True))
    names = sorted(name for name in chosen if "id" in services[name])
    warnings += [f"{name} is left out, since its cell does not answer" for name in chosen.difference(names)]
    present = await aggregates.read_all(cloud.compute)
    document = {
        "aggregates": {
            name: ({ZONE_KEY: each.zone} if each.zone else {})
            | {"metadata": dict(sorted(each.metadata.items())), "hosts": sorted(each.hosts)}
            for name, each in sorted(present.items())
            if selection.is_everything or chosen & each.hosts
        },
        "hosts": dict(zip(names, await asyncio.gather(*map(describe, names)), strict=True)),
    }
    return document, [Problem(warning, warning=True) for warning in sorted(warnings)]
