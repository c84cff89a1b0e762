"""Whether any N hosts can be lost, with room on the others for their servers."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

from setpoint.hosts.capacity.fleet import Fleet, Group, Host, Request, Server
from setpoint.hosts.capacity.scheduler import Scheduler, needs_of

_MOST_PLACEMENTS = 500_000
"""The work after which the remaining combinations of hosts stay untried."""
_FAILURES_SHOWN = 10


@dataclass
class Shortage:
    hosts: list[str]
    servers: list[tuple[Server, str]]
    """The servers that would have nowhere to go, each with the reason."""


@dataclass
class Verdict:
    shortages: list[Shortage] = field(default_factory=list)
    complete: bool = True
    """False if there were too many combinations to try, and the spare capacity too tight to prove it."""
    unchecked: list[Server] = field(default_factory=list)

    @property
    def enough(self) -> bool:
        return self.complete and not self.shortages


def check(fleet: Fleet, names: Collection[str], lose: int) -> Verdict:
    """Only the hosts in `names` are lost. Any host in service may receive their servers.

    The servers of those that are down already are given room first.
    """
    for host in (fleet.hosts[name] for name in names):
        _merge_affinity_groups(fleet, host)
    hosts = [fleet.hosts[name] for name in names if fleet.hosts[name].up]
    servers = [server for host in hosts for server in host.servers.values()]
    scheduler, lose = Scheduler(fleet), min(lose, len(hosts))
    verdict, work = Verdict(unchecked=[server for server in servers if server.unchecked]), 0
    stranded = [
        each for name in names if not fleet.hosts[name].up for each in fleet.hosts[name].servers.values()
    ]
    if shortage := _shortage(
        scheduler, {each.host for each in stranded}, stranded, scheduler.place(stranded)
    ):
        return replace(verdict, shortages=[shortage])
    if _is_ample(scheduler, hosts, servers, lose):
        return verdict
    for lost in combinations(
        sorted(hosts, key=lambda host: (-host.total("MEMORY_MB"), -len(host.servers))), lose
    ):
        displaced = [server for host in lost for server in host.servers.values()]
        if (work := work + len(displaced) + lose) > _MOST_PLACEMENTS:
            verdict.complete = False
        if not verdict.complete or len(verdict.shortages) == _FAILURES_SHOWN:
            break
        serving = [host.name for host in lost if host.in_service]
        scheduler.close(serving)
        claims = scheduler.place(displaced)
        if shortage := _shortage(scheduler, (host.name for host in lost), displaced, claims):
            verdict.shortages.append(shortage)
        scheduler.undo(claims.values())
        scheduler.open(serving)
    return verdict


def _shortage(
    scheduler: Scheduler, lost: Iterable[str], displaced: Sequence[Server], placed: Collection[str]
) -> Shortage | None:
    unplaced = [(each, str(scheduler.obstacle(each))) for each in displaced if each.id not in placed]
    return Shortage(sorted(lost), unplaced) if unplaced else None


def _merge_affinity_groups(fleet: Fleet, host: Host) -> None:
    """The members of an affinity group need room on one host, so one server stands for them all."""
    groups: dict[Group, list[Server]] = defaultdict(list)
    for server in list(host.servers.values()):
        if server.group and server.group.policy == "affinity":
            groups[server.group].append(host.servers.pop(server.id))
    for members in groups.values():
        first, requests = members[0], [each.request for each in members]
        request = first.request._replace(
            amounts=tuple(sorted(amount for each in requests for amount in each.amounts)),
            required=frozenset(trait for each in requests for trait in each.required),
            forbidden=frozenset(trait for each in requests for trait in each.forbidden),
            zones=next((each.zones for each in requests if each.zones), frozenset()),
            specs=tuple(sorted({spec for each in requests for spec in each.specs})),
            isolating_traits=frozenset.intersection(*(each.isolating_traits for each in requests)),
        )
        fleet.candidates[request] = frozenset.intersection(
            *(fleet.candidates.get(each, frozenset()) for each in requests)
        )
        host.servers[first.id] = replace(
            first,
            record={**first.record, "name": " with ".join(each.record["name"] for each in members)},
            request=request,
            group=None,
            unchecked=tuple(dict.fromkeys(what for each in members for what in each.unchecked)),
        )


def _sure_slots(scheduler: Scheduler, host: Host, request: Request, needed: Counter[str]) -> int:
    """`Scheduler.slots` counts too many for a request that names a resource class more than once."""
    slots = scheduler.slots(host, request)
    if len(needed) == len(request.amounts):
        return slots
    if sum(map(len, host.trees)) > 1:
        return 0
    return min(slots, *((host.total(n) - host.used(n)) // needed[n] for n in needed if host.total(n)))


def _is_ample(scheduler: Scheduler, hosts: Sequence[Host], servers: Sequence[Server], lose: int) -> bool:
    """A proof for every combination at once, which holds where there is plenty of room.

    A server finds no host only if the other displaced servers have used up some resource on each host that
    suits it. The proof is that they do not hold enough for that.
    """
    needs = [needs_of(host.servers.values()) for host in hosts]
    classes = {name for each in needs for name in each}
    displaced = {name: sum(heapq.nlargest(lose, (each[name] for each in needs))) for name in classes}
    group_sizes: dict[Request, int] = {}
    for server in servers:
        apart = server.group and server.group.policy == "anti-affinity"
        count = server.group.members.total() if server.group and apart else 0
        group_sizes[server.request] = max(count, group_sizes.get(server.request, 0))
    for request, count in group_sizes.items():
        needed: Counter[str] = sum((Counter({name: amount}) for name, amount in request.amounts), Counter())
        # The share of all that is displaced which it takes to leave no slot on each host.
        shares = sorted(
            min(((slots - 1) * amount + 1) / displaced[name] for name, amount in needed.items())
            for host in scheduler.suitable(request).values()
            if (slots := _sure_slots(scheduler, host, request, needed))
        )
        if sum(shares[: max(0, len(shares) - lose - count)]) <= len(needed):
            return False
    return True
