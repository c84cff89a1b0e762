"""What a server asks of a host, and the scheduler's rules that do not depend on free capacity.

The API does not tell which of Nova's optional filters are on. Each is taken to be on if the server's present
host passes it.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from enum import StrEnum

from setpoint.hosts.capacity.fleet import DISK, Allocation, Host, Request
from setpoint.hosts.nova import Record

_COUNTED = ("VCPU", "MEMORY_MB", DISK, "VGPU")
_UNJUDGED = {
    "NUMA topology": r"hw[:_](numa_.*|mem_page_size|cpu_policy|cpu_thread_policy|cpu_realtime)",
    "PCI devices": r"pci_passthrough:.*",
    "accelerators": r"accel:.*",
    "granular resources": r"(resources|trait)[^:]+:.*",
    "host capabilities": r"capabilities:.*|hw_architecture|hypervisor_type|img_hv_.*|hw_vm_mode",
    "encryption": r"hw[:_](mem_encryption|tpm_version)",
}


class Obstacle(StrEnum):
    """Why no host can take a server."""

    NO_HOST = "no other host is enabled and up"
    ZONE = "no host is left in its zone"
    FLAVOR = "no host has what its flavor asks for"
    ISOLATION = "the isolation of aggregates keeps it off the other hosts"
    AFFINITY = "its affinity group ties it to the host"
    ANTI_AFFINITY = "every other host holds a member of its anti-affinity group"
    ROOM = "no host has room for it"


def request_of(
    record: Record, host: Host, held: Allocation, image: Record | None, isolated: Collection[str]
) -> tuple[Request, tuple[str, ...]]:
    """A server's request, and what it needs beyond that. `isolated` are the projects that have aggregates."""
    specs = record["flavor"].get("extra_specs", {})
    said = {**(image or {}), **specs}
    required, forbidden = (
        frozenset(key[6:] for key, value in said.items() if key.startswith("trait:") and value == word)
        for word in ("required", "forbidden")
    )
    amounts = [(name, amount) for _, name, amount in held] or _flavor_amounts(record)
    asked = _aggregate_specs(specs)
    checked = {key: value for key, value in asked.items() if value in host.metadata.get(key, ())}
    # Where Nova does not say whether it is pinned to its zone, it is taken to be.
    zones = record.get("pinned_availability_zone", host.zone) or ""
    project = record["tenant_id"] if record["tenant_id"] in isolated else ""
    request = Request(
        tuple(sorted(amounts)),
        required,
        forbidden,
        host.zone,
        frozenset(filter(None, zones.split(","))),
        tuple(sorted(checked.items())),
        project,
        project in host.projects,
        required | host.isolated_for,
    )
    unchecked = [what for what, keys in _UNJUDGED.items() if any(re.fullmatch(keys, key) for key in said)]
    unchecked += ["aggregate specs"] * (checked != asked) + ["its image"] * (image is None)
    unchecked += ["shared disk"] * (not host.total(DISK))
    unchecked += [name for name, _ in amounts if name not in _COUNTED and not name.startswith("CUSTOM_")]
    return request, tuple(dict.fromkeys(unchecked))


def _flavor_amounts(record: Record) -> list[tuple[str, int]]:
    """For a server that has no allocation on its host."""
    flavor = record["flavor"]
    disk = (
        (flavor["disk"] if record["image"] else 0) + flavor["ephemeral"] + -(-(flavor["swap"] or 0) // 1024)
    )
    amounts = Counter({"VCPU": flavor["vcpus"], "MEMORY_MB": flavor["ram"], DISK: disk})
    for key, value in flavor.get("extra_specs", {}).items():
        if key.startswith("resources:") and value.isdecimal():
            amounts[key.removeprefix("resources:")] = int(value)
    return list((+amounts).items())


def _aggregate_specs(specs: Mapping[str, str]) -> dict[str, str]:
    scope = "aggregate_instance_extra_specs:"
    return {
        key.removeprefix(scope): value
        for key, value in specs.items()
        if key.startswith(scope) or (":" not in key and key != "group_policy")
    }


def filters(request: Request, *, assumed: bool = True) -> Iterator[tuple[Obstacle, Callable[[Host], bool]]]:
    """The tests that a host must pass. Without `assumed`, those that Nova may not apply are left to it."""
    if assumed:
        yield Obstacle.ZONE, lambda host: not request.zones or host.zone in request.zones
        yield Obstacle.FLAVOR, lambda host: all(v in host.metadata.get(k, ()) for k, v in request.specs)
        yield Obstacle.ISOLATION, lambda host: _lets_in(host, request)
    yield (
        Obstacle.FLAVOR,
        lambda host: any(_has_traits(tree_traits, request) for tree_traits in _traits(host)),
    )
    yield Obstacle.ROOM, lambda host: host.offer(request, if_empty=True)[0] > 0


def _lets_in(host: Host, request: Request) -> bool:
    for_project = request.project in host.projects if host.projects else not request.confined
    return for_project and host.isolated_for <= request.isolating_traits


def _traits(host: Host) -> Iterator[list[frozenset[str]]]:
    return ([provider.traits for provider in tree] for tree in host.trees)


def _has_traits(of_providers: list[frozenset[str]], request: Request) -> bool:
    allowed = [traits for traits in of_providers if request.forbidden.isdisjoint(traits)]
    return bool(allowed) and request.required <= frozenset().union(*allowed)
