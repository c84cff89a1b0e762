"""Plans the live migrations that even out the hosts' allocations, within each zone."""

from bisect import insort
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from setpoint.hosts import moves
from setpoint.hosts.capacity.fleet import DISK, Fleet, Host, Server
from setpoint.hosts.capacity.scheduler import Claim, Scheduler
from setpoint.hosts.nova import TASK
from setpoint.hosts.spec import EvictionSpec, Policy


class Transfer(NamedTuple):
    server: Server
    source: str
    destination: str


def balance(fleet: Fleet, names: Collection[str], moving: EvictionSpec) -> list[list[Transfer]]:
    """Rounds of moves. Those of one round can be made in any order, since none needs what another frees."""
    scheduler, zones = Scheduler(fleet), defaultdict[str, list[Host]](list)
    for host in (fleet.hosts[name] for name in names):
        if host.in_service and host.trees:
            zones[host.zone].append(host)
    pools = [_Pool(scheduler, hosts, moving) for hosts in zones.values()]
    rounds = []
    while claims := [claim for pool in pools for claim in pool.level()]:
        rounds.append([Transfer(server, server.host, host.name) for server, host, _ in claims])
        scheduler.commit(claims)
    return rounds


def evictions_of(transfers: Sequence[Transfer], moving: EvictionSpec) -> list[EvictionSpec]:
    """The partial evictions that make one round. A move that fails is tried once more."""
    by_source: dict[str, dict[str, str]] = defaultdict(dict)
    for server, source, destination in transfers:
        by_source[source][server.id] = destination
    return [
        replace(moving, host=host, destinations=each, partial=True, attempts=2)
        for host, each in by_source.items()
    ]


class _Pool:
    """The hosts of one zone. Their load is the allocated share of the resource that is scarcest there."""

    def __init__(self, scheduler: Scheduler, hosts: Sequence[Host], moving: EvictionSpec) -> None:
        def share(name: str) -> float:
            common = all(host.total(name) for host in hosts)
            return sum(host.used(name) for host in hosts) / sum(h.total(name) for h in hosts) if common else 0

        self._scheduler, self._moving = scheduler, moving
        self._resource = max(("MEMORY_MB", "VCPU", DISK), key=share)
        self._total = {host: total for host in hosts if (total := host.total(self._resource))}
        self._used = {host: host.used(self._resource) for host in self._total}

    def level(self) -> list[Claim]:
        """One round: relieve the fullest host that can be relieved, until none can."""
        claims: list[Claim] = []
        movable = {host: list(filter(self._is_movable, host.servers.values())) for host in self._total}
        by_load = sorted(self._total, key=self._load)
        sources = list(by_load)
        while sources:
            source = sources.pop()
            if claim := self._relieve(source, movable[source], by_load):
                claims.append(claim)
                movable[source].remove(claim.server)
                for host, change in ((source, -1), (claim.host, 1)):
                    self._used[host] += change * self._size(claim.server)
                    for ordered in (by_load, sources):
                        if host in ordered:
                            ordered.remove(host)
                        insort(ordered, host, key=self._load)
        return claims

    def _relieve(self, source: Host, servers: Sequence[Server], by_load: Sequence[Host]) -> Claim | None:
        """Move the server that best closes the gap to the emptiest host that takes one.

        Hosts that are within the source's largest server of each other are even enough. Each move lowers the
        sum of squares of the loads, so the planning ends, and a second plan finds nothing.
        """
        largest = max(map(self._size, servers), default=0)
        for host in by_load if largest else ():
            mine, theirs = self._total[source], self._total[host]
            gap = 2 * (self._used[source] * theirs - self._used[host] * mine)
            if gap <= 0:
                break
            if gap <= largest * (mine + theirs):
                continue
            for server in sorted(
                servers, key=lambda s: (abs(gap - 2 * self._size(s) * (mine + theirs)), bool(s.group), s.id)
            ):
                if self._size(server) and self._scheduler.fits(server, host) and _keeps_apart(server, host):
                    return self._scheduler.claim(server, host)
        return None

    def _load(self, host: Host) -> tuple[float, str]:
        return self._used[host] / self._total[host], host.name

    def _size(self, server: Server) -> int:
        return sum(amount for _, name, amount in server.allocation if name == self._resource)

    def _is_movable(self, server: Server) -> bool:
        record, group = server.record, server.group
        live = Policy.LIVE in moves.methods_for(self._moving, record) and not record[TASK]
        return live and not moves.is_left_out(self._moving, record) and (not group or group.spreads)


def _keeps_apart(server: Server, host: Host) -> bool:
    group = server.group
    return (
        not group or group.policy == "anti-affinity" or group.members[host.name] < group.members[server.host]
    )
