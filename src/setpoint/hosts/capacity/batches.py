"""Divides hosts into batches that can be out of service together, for a roll."""

from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from setpoint.hosts.capacity.fleet import Fleet, Host
from setpoint.hosts.capacity.forecast import Forecast, Prospect, predict
from setpoint.hosts.capacity.scheduler import Scheduler
from setpoint.hosts.spec import EvictionSpec, Policy
from setpoint.model.problems import first_few

LOOK_AHEAD = 8
"""How many hosts that do not fit into a batch are passed over before it is closed."""


@dataclass
class Batches:
    batches: list[list[str]] = field(default_factory=list)
    servers: list[Prospect] = field(default_factory=list)
    """What happens to each server, in order. One that goes to an unfinished host appears again."""
    blocked: dict[str, str] = field(default_factory=dict)
    """The hosts that can never be emptied, each with the reason."""


class Batcher:
    """Chooses batches in one fleet. `moving` has the options of the evictions, whatever its host."""

    def __init__(self, fleet: Fleet, moving: EvictionSpec) -> None:
        self.scheduler, self._hosts, self._moving = Scheduler(fleet, moving.preferred), fleet.hosts, moving
        self._serving = Counter(host.zone for host in fleet.hosts.values() if host.in_service)
        self.reasons: dict[str, str] = {}
        """Why a host could not be emptied, when it was last tried alone."""

    def plan(self, names: Iterable[str], begun: Sequence[str], size: int) -> Batches:
        """The hosts that have `begun` are disabled already, and go first. Then the emptiest do."""
        result = Batches()
        queue = deque(sorted(names, key=lambda name: (len(self._hosts[name].servers), name)))
        if begun:
            self._finish(result, begun, predict(self.scheduler, self._specs(begun)))
        while queue:
            batch, forecast = self.choose(queue, size)
            if not batch:
                result.blocked = {name: self.reasons[name] for name in sorted(queue)}
                break
            self._finish(result, batch, forecast)
        return result

    def _finish(self, result: Batches, batch: Sequence[str], forecast: Forecast) -> None:
        result.batches.append(list(batch))
        result.servers += [each for each in forecast.servers if each.method]
        self.scheduler.commit(forecast.claims)
        returning = [name for name in batch if self._hosts[name].up]
        self.scheduler.open(returning, preferred=True)
        self._serving.update(self._hosts[name].zone for name in returning if not self._hosts[name].enabled)

    def choose(
        self, queue: deque[str], size: int, draining: Sequence[EvictionSpec] = ()
    ) -> tuple[list[str], Forecast]:
        """Take from the queue up to `size` hosts that can be emptied together, beside those `draining`."""
        batch: list[str] = []
        for _ in range(len(queue)):
            if (reason := self._refusal([queue[0]], draining, search=True)) is None:
                batch.append(queue.popleft())
                break
            self.reasons[queue[0]] = reason
            queue.rotate(-1)
        passed_over, step = list[str](), size
        while batch and queue and len(batch) < size and len(passed_over) < LOOK_AHEAD:
            more = [queue.popleft() for _ in range(min(step, size - len(batch), len(queue)))]
            if self._refusal([*batch, *more], draining, search=False) is None:
                batch += more
            elif len(more) == 1:
                passed_over += more
            else:
                queue.extendleft(reversed(more))
                step = len(more) // 2
        queue.extendleft(reversed(passed_over))
        self.scheduler.close(batch)
        return batch, predict(self.scheduler, [*draining, *self._specs(batch)]) if batch else Forecast()

    def _specs(self, names: Iterable[str]) -> list[EvictionSpec]:
        return [replace(self._moving, host=name) for name in names]

    def _refusal(self, batch: Sequence[str], draining: Sequence[EvictionSpec], *, search: bool) -> str | None:
        hosts, alone = [self._hosts[name] for name in batch], len(batch) == 1 and not draining
        for zone, count in Counter(host.zone for host in hosts).items():
            if count >= self._serving[zone] and not (self._moving.forced and self._serving[zone] == 1):
                return f"The zone {zone} would be left with no enabled host"
        if any(host in batch for spec in draining for host in self._awaited(spec)):
            return "Servers are on their way to it"
        # Servers are stopped for a lack of room only if going one host at a time would not spare them.
        specs = [replace(spec, forced=spec.forced and alone) for spec in self._specs(batch)]
        self.scheduler.close(batch)
        forecast = predict(self.scheduler, [*draining, *specs], search=search)
        self.scheduler.undo(forecast.claims)
        self.scheduler.open(batch)
        if stuck := [each for each in forecast.obstructed if each.host in batch or each.lacks_room]:
            names = [f"{each.name} ({each.obstacle})" for each in stuck]
            return f"These servers cannot move: {first_few(names)}"
        if self._stops_group_members([*hosts, *(self._hosts[spec.host] for spec in draining)], forecast):
            return "Members of one anti-affinity group would be stopped together"
        return None

    def _awaited(self, spec: EvictionSpec) -> Iterable[str]:
        return (host for id, host in spec.destinations.items() if id in self._hosts[spec.host].servers)

    def _stops_group_members(self, hosts: Sequence[Host], forecast: Forecast) -> bool:
        stopping = {each.id for each in forecast.servers if each.method == Policy.STOP}
        groups = Counter(
            group
            for host in (hosts if stopping else ())
            for group in {server.group for id, server in host.servers.items() if id in stopping}
            if group and group.spreads
        )
        return any(count > 1 for count in groups.values())
