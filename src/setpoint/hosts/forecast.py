"""Where each server of a host could go. It only reads, and Nova's scheduler has the last word.

It knows capacity, zones, server groups, and a flavor's traits and aggregate specs.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from setpoint.hosts import moves, nova, placement
from setpoint.hosts.inventory import memberships
from setpoint.hosts.nova import HOST, Record
from setpoint.hosts.spec import EvictionSpec, Policy
from setpoint.model.cloud import Cloud
from setpoint.resources.nova import aggregates
from setpoint.resources.nova.aggregate_rules import Aggregate

_PINNED_ZONE = "2.96"


@dataclass
class Prospect:
    host: str
    id: str
    name: str
    status: str
    method: str | None = None
    destination: str | None = None
    """A host on which it fits, given where the other servers go."""
    candidates: list[str] = field(default_factory=list)
    obstacle: str | None = None
    left_out: bool = False
    loses_disk: bool = False
    """Whether its disk is lost, assuming that the hosts share no storage, which the API does not tell."""


@dataclass
class Forecast:
    servers: list[Prospect] = field(default_factory=list)
    needed: Counter[str] = field(default_factory=Counter)
    free: Counter[str] = field(default_factory=Counter)
    """The free capacity of the hosts that may receive servers."""
    has_room: bool = True


@dataclass
class _Node:
    host: str
    zone: str
    aggregates: list[Aggregate]
    traits: set[str]
    free: Counter[str]


@dataclass
class _Group:
    policy: str
    most_per_host: int
    hosts: dict[str, str]
    """The host of each member, by server id."""


async def forecast(specs: Sequence[EvictionSpec], services: Mapping[str, Record], cloud: Cloud) -> Forecast:
    """Find a destination for each server.

    The hosts are emptied together, so none of them is a destination.
    """
    nodes = await nova.all_nodes(cloud)
    receivers = await _receivers({spec.host for spec in specs}, services, nodes, cloud)
    if target := specs[0].target:
        receivers = [node for node in receivers if node.host == target]
    result = Forecast(free=sum((node.free for node in receivers), Counter()))
    groups: dict[str, _Group | None] = {}
    for spec in specs:
        tree = [
            each
            for node in nodes.get(spec.host, ())
            for each in await placement.providers(cloud, in_tree=node["id"])
        ]
        held, service = await placement.consumers(cloud, tree), services[spec.host]
        for server in sorted(await _servers(spec.host, cloud), key=lambda each: -each["flavor"]["ram"]):
            prospect = _prospect(spec, server, service)
            result.servers.append(prospect)
            if prospect.method in (None, Policy.STOP):
                continue
            flavor, group_id = server["flavor"], next(iter(server["server_groups"]), "")
            demand = held.get(server["id"]) or Counter(VCPU=flavor["vcpus"], MEMORY_MB=flavor["ram"])
            if group_id and group_id not in groups:
                groups[group_id] = await _group(group_id, cloud)
            # Where Nova does not say whether it is pinned to its zone, it is taken to be.
            zone = server.get("pinned_availability_zone", service["zone"])
            _place(prospect, receivers, demand, groups.get(group_id), zone, flavor.get("extra_specs", {}))
            result.needed += demand
            result.has_room &= prospect.destination is not None
    return result


async def _receivers(
    leaving: set[str], services: Mapping[str, Record], nodes: Mapping[str, list[Record]], cloud: Cloud
) -> list[_Node]:
    usable = [
        (name, node["id"])
        for name, service in sorted(services.items())
        if name not in leaving and (service["status"], service.get("state")) == ("enabled", "up")
        for node in nodes.get(name, ())
    ]
    capacities = await placement.capacities(cloud, [node_id for _, node_id in usable])
    joined = memberships(await aggregates.read_all(cloud.compute))
    return [
        _Node(name, services[name]["zone"], joined[name], each.traits, each.total - each.used)
        for name, each in ((name, capacities[node_id]) for name, node_id in usable)
    ]


async def _servers(host: str, cloud: Cloud) -> list[Record]:
    """A host's servers, read one by one: listings leave out server groups and soft-deleted servers."""
    version = _PINNED_ZONE if await cloud.compute.supports(_PINNED_ZONE) else nova.VERSION
    paths = [f"/servers/{server_id}" for server_id in await nova.occupants(cloud, host)]
    found = await asyncio.gather(*(cloud.compute.get_or_none(path, version=version) for path in paths))
    return [answer["server"] for answer in found if answer]


async def _group(group_id: str, cloud: Cloud) -> _Group | None:
    group = await moves.group(cloud, group_id)
    if group is None or group["policy"].startswith("soft"):
        return None
    members = await asyncio.gather(*(nova.server(cloud, member) for member in group["members"]))
    hosts = {member["id"]: member[HOST] for member in members if member and member[HOST]}
    return _Group(group["policy"], int(group["rules"].get("max_server_per_host", 1)), hosts)


def _prospect(spec: EvictionSpec, server: Record, service: Record) -> Prospect:
    prospect, method = (
        Prospect(spec.host, server["id"], server["name"], server["status"]),
        moves.method_for(spec, server),
    )
    if moves.is_left_out(spec, server):
        prospect.left_out = True
    elif moves.stays_off(spec, server):
        pass
    elif service["state"] != "up" and spec.policy is not Policy.EVACUATE:
        prospect.obstacle = f"{spec.host} is down: evacuate it instead"
    elif method or server["status"] == "BUILD":
        prospect.method = method or spec.policy
        prospect.loses_disk = method is Policy.EVACUATE and bool(server["image"])
    else:
        prospect.obstacle = moves.why_unmovable(spec, server["status"])
    return prospect


def _place(
    prospect: Prospect,
    nodes: list[_Node],
    demand: Counter[str],
    group: _Group | None,
    zone: str | None,
    specs: Mapping[str, str],
) -> None:
    """Place a server on the emptiest host that fits, as Nova's default weighers would."""
    if not nodes:
        prospect.obstacle = "no other host is enabled and up"
        return
    for obstacle, suits in _filters(prospect, demand, group, zone, specs):
        if not (nodes := list(filter(suits, nodes))):
            prospect.obstacle = obstacle
            return
    best = max(nodes, key=lambda node: node.free["MEMORY_MB"])
    best.free -= demand
    prospect.destination, prospect.candidates = best.host, list(dict.fromkeys(node.host for node in nodes))
    if group:
        group.hosts[prospect.id] = best.host


def _filters(
    prospect: Prospect, demand: Counter[str], group: _Group | None, zone: str | None, specs: Mapping[str, str]
) -> Iterator[tuple[str, Callable[[_Node], bool]]]:
    yield f"no host is left in its zone {zone}", lambda node: zone in (None, node.zone)
    yield (
        "no host has what its flavor asks for",
        lambda node: all(_meets(node, *spec) for spec in specs.items()),
    )
    if group:
        fellows = Counter(host for member, host in group.hosts.items() if member != prospect.id)
        if group.policy == "affinity":
            yield "its affinity group ties it to the host", lambda node: not fellows or node.host in fellows
        else:
            obstacle = "every other host holds a member of its anti-affinity group"
            yield obstacle, lambda node: fellows[node.host] < group.most_per_host
    yield "no host has room for it", lambda node: demand <= node.free


def _meets(node: _Node, key: str, value: str) -> bool:
    scope, _, name = key.partition(":")
    if scope == "trait":
        return (name in node.traits) == (value == "required")
    # Values with an operator, such as `<or> a <or> b`, are left to the scheduler.
    if scope == "aggregate_instance_extra_specs" and " " not in value:
        offered = ",".join(each.metadata.get(name, "") for each in node.aggregates)
        return value in map(str.strip, offered.split(","))
    return True
