"""The hosts, their resource providers and their servers, as read at one moment."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from setpoint.hosts.nova import Record

DISK = "DISK_GB"


class Request(NamedTuple):
    """What a server needs of a host. Servers of one flavor in one zone share a request."""

    amounts: tuple[tuple[str, int], ...]
    """Resource classes with amounts. Each must come whole from one provider."""
    required: frozenset[str] = frozenset()
    forbidden: frozenset[str] = frozenset()
    home_zone: str = ""
    zones: frozenset[str] = frozenset()
    """The zones that it is pinned to, if any."""
    specs: tuple[tuple[str, str], ...] = ()
    """The aggregate metadata that its flavor asks for."""
    project: str = ""
    """Its project, if an aggregate is reserved for that."""
    confined: bool = False
    """Whether it runs in its project's aggregates, and so has to stay in them."""
    isolating_traits: frozenset[str] = frozenset()
    """The traits for which it may enter an isolated aggregate."""


@dataclass(eq=False)
class Provider:
    id: str
    total: dict[str, int] = field(default_factory=dict)
    """By resource class, less what is reserved, and with overcommit."""
    used: Counter[str] = field(default_factory=Counter)
    traits: frozenset[str] = frozenset()
    units: dict[str, tuple[int, int, int]] = field(default_factory=dict)
    """`min_unit`, `max_unit` and `step_size`, if its inventory was read."""

    def slots(self, name: str, amount: int, used: int) -> int:
        """How many allocations of this amount fit beside `used`."""
        least, most, step = self.units.get(name, (amount, amount, 1))
        if amount % step or not least <= amount <= most:
            return 0
        return max(0, self.total[name] - used) // amount


Allocation: TypeAlias = list[tuple[Provider, str, int]]


@dataclass(eq=False)
class Host:
    name: str
    zone: str
    up: bool
    enabled: bool
    in_maintenance: bool = False
    """Whether Setpoint disabled it, so that it is expected back."""
    trees: list[list[Provider]] = field(default_factory=list)
    """The providers of each of its hypervisors, the root first."""
    metadata: dict[str, set[str]] = field(default_factory=dict)
    """The metadata of all its aggregates, with each value split at commas."""
    projects: frozenset[str] = frozenset()
    """The projects that it is reserved for, if any."""
    isolated_for: frozenset[str] = frozenset()
    """The traits that a server must require to be let into its aggregates."""
    surveyed: bool = False
    """Whether its inventories and servers were read."""
    servers: dict[str, "Server"] = field(default_factory=dict)

    @property
    def in_service(self) -> bool:
        return self.up and self.enabled

    def total(self, name: str) -> int:
        return sum(provider.total.get(name, 0) for tree in self.trees for provider in tree)

    def used(self, name: str) -> int:
        return sum(provider.used[name] for tree in self.trees for provider in tree)

    def offer(self, request: Request, *, if_empty: bool = False) -> tuple[int, Allocation]:
        """How many servers of this request fit, and what the next one would be allocated."""
        offers = (_offer(tree, request, if_empty) for tree in self.trees)
        return max(offers, key=lambda offer: offer[0], default=(0, []))


def _offer(tree: list[Provider], request: Request, if_empty: bool) -> tuple[int, Allocation]:
    """As in Placement, only the providers that supply a resource count for the traits."""
    allocation: Allocation = []
    counts, lacking = [], request.required
    for name, amount in request.amounts:
        best, best_rank, stocked = None, (0, 0), False
        for provider in tree:
            stocked |= name in provider.total
            if name in provider.total and request.forbidden.isdisjoint(provider.traits):
                used = 0 if if_empty else provider.used[name]
                used += sum(taken for each, kind, taken in allocation if each is provider and kind == name)
                rank = len(lacking & provider.traits), provider.slots(name, amount, used)
                if rank[1] and rank > best_rank:
                    best, best_rank = provider, rank
        if best:
            allocation.append((best, name, amount))
            counts.append(best_rank[1])
            lacking -= best.traits
        elif stocked or name != DISK:  # A host without disk takes it from a sharing provider.
            return 0, []
    return (0, []) if lacking else (min(counts, default=0), allocation)


@dataclass(eq=False)
class Group:
    policy: str
    most_per_host: int = 1
    members: Counter[str] = field(default_factory=Counter)
    """How many of its members each host has."""
    id: str = ""

    def admits(self, host: str) -> bool:
        """Nova counts the server itself, so even the only member of an affinity group is tied to its host."""
        if self.policy == "affinity":
            return self.members[host] > 0
        return self.policy != "anti-affinity" or self.members[host] < self.most_per_host

    @property
    def spreads(self) -> bool:
        return self.policy.endswith("anti-affinity")


@dataclass(eq=False)
class Server:
    id: str
    record: Record
    host: str
    request: Request
    allocation: Allocation = field(default_factory=list)
    """What it holds on its host."""
    group: Group | None = None
    unchecked: tuple[str, ...] = ()
    """What it needs that only Nova's scheduler can judge."""
    leaving: bool = False
    """Whether it is migrating, and already holds resources on its destination."""

    def may_move_to(self, host: str) -> bool:
        """Whether that is another host, and one that its server group allows."""
        return host != self.host and (not self.group or self.group.admits(host))


@dataclass
class Fleet:
    hosts: dict[str, Host]
    candidates: dict[Request, frozenset[str]] = field(default_factory=dict)
    """The hosts that Placement offers for each request. It decides for those that were not surveyed."""
