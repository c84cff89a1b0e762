"""Chooses hosts for servers, in a `Fleet`. A choice takes about as long however many hosts there are."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from setpoint.hosts.capacity.fleet import Allocation, Fleet, Host, Request, Server
from setpoint.hosts.capacity.rules import Obstacle, filters

_Rank: TypeAlias = tuple[bool, bool, int, str]
_SEARCH_STEPS = 50_000
"""How many hosts the search for a tighter packing may try."""


class Claim(NamedTuple):
    """The resources that a server would take on its destination."""

    server: Server
    host: Host
    allocation: Allocation


@dataclass
class _Queue:
    """The hosts for one request, best first. An entry is checked again when it reaches the front."""

    heap: list[_Rank] = field(default_factory=list)
    ranks: dict[str, _Rank] = field(default_factory=dict)
    changes_seen: int = 0

    def put(self, name: str, rank: _Rank | None) -> None:
        if rank is None:
            self.ranks.pop(name, None)
        elif rank != self.ranks.get(name):
            self.ranks[name] = rank
            heapq.heappush(self.heap, rank)


class Scheduler:
    """Places servers: in their own zone first, then on the `preferred` hosts, then where most room is."""

    def __init__(self, fleet: Fleet, preferred: Iterable[str] = (), target: str | None = None) -> None:
        self.fleet, self._preferred, self._assumed = fleet, set(preferred), target is None
        self.receivers = {
            name for name, host in fleet.hosts.items() if host.in_service and target in (None, name)
        }
        self._improved = list(fleet.hosts.values())
        self._queues: dict[Request, _Queue] = {}
        self._suitable: dict[Request, dict[str, Host]] = {}

    def close(self, names: Iterable[str]) -> None:
        self.receivers.difference_update(names)

    def open(self, names: Collection[str], *, preferred: bool = False) -> None:
        self.receivers.update(names)
        self._preferred.update(names if preferred else ())
        self._improved += [self.fleet.hosts[name] for name in names]

    def suitable(self, request: Request) -> Mapping[str, Host]:
        """The hosts that could take this request if they were empty and in service."""
        if request not in self._suitable:
            tests = [test for _, test in filters(request, assumed=self._assumed)]
            hosts = self.fleet.hosts.items()
            self._suitable[request] = {
                name: host for name, host in hosts if all(test(host) for test in tests)
            }
        return self._suitable[request]

    def slots(self, host: Host, request: Request) -> int:
        """How many servers of this request the host could take now."""
        if host.name not in self.receivers or host.name not in self.suitable(request):
            return 0
        offered = host.surveyed or host.name in self.fleet.candidates.get(request, ())
        return host.offer(request)[0] if offered else 0

    def fits(self, server: Server, host: Host) -> bool:
        return server.may_move_to(host.name) and self.slots(host, server.request) > 0

    def claim(self, server: Server, host: Host) -> Claim:
        allocation = host.offer(server.request)[1]
        for provider, name, amount in allocation:
            provider.used[name] += amount
        if server.group:
            server.group.members[host.name] += 1
        return Claim(server, host, allocation)

    def commit(self, claims: Collection[Claim]) -> None:
        """Move the servers, which frees what they held on their old hosts."""
        hosts = self.fleet.hosts
        self.undo([Claim(server, hosts[server.host], server.allocation) for server, _, _ in claims])
        for server, host, allocation in claims:
            host.servers[server.id] = hosts[server.host].servers.pop(server.id)
            server.host, server.allocation = host.name, allocation

    def undo(self, claims: Iterable[Claim]) -> None:
        freed = {}
        for server, host, allocation in claims:
            freed[host.name] = host
            for provider, name, amount in allocation:
                provider.used[name] -= amount
            if server.group:
                server.group.members[host.name] -= 1
        self._improved += freed.values()

    def place(
        self,
        servers: Iterable[Server],
        planned: Mapping[str, str] = {},
        failed: Mapping[str, Collection[str]] = {},
        *,
        search: bool = True,
    ) -> dict[str, Claim]:
        """Claim a host for each server that fits, by its id.

        A server keeps its `planned` host if it still fits there, and goes to one where it has `failed` only
        if there is no other. If some do not fit, `search` looks for a tighter packing in which all do.
        """
        hosts, claims = self.fleet.hosts, {}
        ordered = sorted(servers, key=self._difficulty)
        for server in ordered:
            if (host := hosts.get(planned.get(server.id, ""))) and self.fits(server, host):
                claims[server.id] = self.claim(server, host)
        kept = set(claims)
        for server in ordered:
            if server.id not in kept and (host := self._choose(server, failed.get(server.id, ()))):
                claims[server.id] = self.claim(server, host)
        if len(claims) == len(ordered) or not search:
            return claims
        loose = [claim for id, claim in claims.items() if id not in kept]
        self.undo(loose)
        hopeful = [each for each in ordered if each.id not in kept and self._best(each, lambda _: True)]
        packed = self._search(hopeful) if len(hopeful) > len(loose) else None
        again = packed or [self.claim(server, host) for server, host, _ in loose]
        return claims | {claim.server.id: claim for claim in again}

    def obstacle(self, server: Server) -> Obstacle:
        """Why a server was given no host."""
        group = server.group
        together = group and group.policy == "affinity"
        names = self.receivers.intersection(+group.members) if group and together else self.receivers
        if not (hosts := [self.fleet.hosts[name] for name in names if name != server.host]):
            return Obstacle.AFFINITY if together else Obstacle.NO_HOST
        if not (hosts := [host for host in hosts if host.trees]):  # Placement does not describe a full host.
            return Obstacle.ROOM
        for obstacle, test in filters(server.request, assumed=self._assumed):
            if not (hosts := list(filter(test, hosts))):
                full = any(not self.fleet.hosts[name].trees for name in self.receivers)
                return Obstacle.ROOM if full and obstacle is not Obstacle.ZONE else obstacle
        admitted = not group or any(group.admits(host.name) for host in hosts)
        return Obstacle.ROOM if admitted else Obstacle.ANTI_AFFINITY

    def fits_unless_filtered(self, server: Server) -> bool:
        """Whether a host would take it, if Nova lacks the filters that are only assumed to be on."""
        request = server.request
        zones = request.zones if "pinned_availability_zone" in server.record else None
        return any(
            server.may_move_to(host.name)
            and (not zones or host.zone in zones)
            and all(test(host) for _, test in filters(request, assumed=False))
            and host.offer(request)[0] > 0
            for host in (self.fleet.hosts[name] for name in self.receivers)
        )

    def is_tied(self, server: Server) -> bool:
        """Whether no other host would take it even with room to spare, and after its maintenance."""
        suitable = self.suitable(server.request)
        return not any(
            (name in suitable or not host.trees) and server.may_move_to(name)
            for name, host in self.fleet.hosts.items()
            if host.in_service or host.in_maintenance
        )

    def _difficulty(self, server: Server) -> tuple[int, int, int, bool, str]:
        amounts = dict(server.request.amounts)
        size = -amounts.get("MEMORY_MB", 0), -amounts.get("VCPU", 0)
        return len(self.suitable(server.request)), *size, not server.group, server.id

    def _choose(self, server: Server, failed: Collection[str]) -> Host | None:
        group, wishes = server.group, list[Callable[[Host], bool]]()
        if group and not group.spreads:
            beside = (self.fleet.hosts.get(name) for name, count in group.members.most_common() if count)
            if host := next((h for h in beside if h and h.name not in failed and self.fits(server, h)), None):
                return host
            if group.policy == "affinity" and not failed:
                return None
        if group and group.policy == "soft-anti-affinity":
            share = (group.members.total() - 1) // max(1, len(self.receivers))
            wishes.append(lambda host: host.name not in failed and group.members[host.name] <= share)
        wishes += [lambda host: host.name not in failed] if failed else []
        return next(filter(None, (self._best(server, wish) for wish in (*wishes, lambda _: True))), None)

    def _rank(self, host: Host, request: Request) -> _Rank | None:
        slots = self.slots(host, request)
        rank = host.zone != request.home_zone, host.name not in self._preferred, -slots, host.name
        return rank if slots else None

    def _best(self, server: Server, wish: Callable[[Host], bool]) -> Host | None:
        request, passed_over, found = server.request, [], None
        queue = self._queues.setdefault(request, _Queue())
        for host in dict.fromkeys(self._improved[queue.changes_seen :]):
            queue.put(host.name, self._rank(host, request))
        queue.changes_seen = len(self._improved)
        while queue.heap and not found:
            rank = heapq.heappop(queue.heap)
            host = self.fleet.hosts[rank[-1]]
            if queue.ranks.get(host.name) != rank:
                continue
            if (now := self._rank(host, request)) != rank:
                queue.put(host.name, now)
                continue
            passed_over.append(rank)
            found = host if server.may_move_to(host.name) and wish(host) else None
        for rank in passed_over:
            heapq.heappush(queue.heap, rank)
        return found

    def _search(self, servers: Sequence[Server]) -> list[Claim] | None:
        """Backtrack over the fullest hosts first, until every server has one or the steps are used up."""
        requests = {server.request for server in servers}
        hosts = [
            host for host in self.fleet.hosts.values() if any(self.slots(host, each) for each in requests)
        ]
        if not _is_enough(hosts, servers):
            return None

        def choices(server: Server) -> Iterator[Host]:
            fitting = [host for host in hosts if self.fits(server, host)]
            return iter(sorted(fitting, key=lambda host: host.total("MEMORY_MB") - host.used("MEMORY_MB")))

        claims, untried = list[Claim](), [choices(servers[0])]
        for _ in range(max(len(servers), _SEARCH_STEPS // len(hosts))):
            if host := next(untried[-1], None):
                claims.append(self.claim(servers[len(claims)], host))
                if len(claims) == len(servers):
                    return claims
                untried.append(choices(servers[len(claims)]))
            elif claims:
                untried.pop()
                self.undo([claims.pop()])
            else:
                break
        self.undo(claims)
        return None


def needs_of(servers: Iterable[Server]) -> Counter[str]:
    needed: Counter[str] = Counter()
    for server in servers:
        for name, amount in server.request.amounts:
            needed[name] += amount
    return needed


def _is_enough(hosts: Sequence[Host], servers: Sequence[Server]) -> bool:
    needed = needs_of(servers)
    return all(
        needed[name] <= sum(max(0, host.total(name) - host.used(name)) for host in hosts)
        for name in ("VCPU", "MEMORY_MB")
    )
