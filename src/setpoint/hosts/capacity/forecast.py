"""Where each server of some hosts is to go. A drain sends each to the host that its forecast names."""

from collections import ChainMap, Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from setpoint.hosts import moves
from setpoint.hosts.capacity.fleet import Fleet, Host, Server
from setpoint.hosts.capacity.rules import Obstacle
from setpoint.hosts.capacity.scheduler import Claim, Scheduler, needs_of
from setpoint.hosts.capacity.survey import survey
from setpoint.hosts.spec import EvictionSpec, Policy
from setpoint.model.cloud import Cloud
from setpoint.model.problems import first_few


@dataclass
class Prospect:
    """What is to happen to one server."""

    host: str
    id: str
    name: str
    status: str
    method: str | None = None
    destination: str | None = None
    candidates: list[str] = field(default_factory=list)
    """The destination, and the hosts on which it would fit as well, given where the other servers go."""
    obstacle: str | None = None
    lacks_room: bool = False
    """Whether the obstacle lies with the other hosts, not with the server."""
    may_fit: bool = False
    """Whether the obstacle is only a filter that Nova may lack."""
    unchecked: tuple[str, ...] = ()
    left_out: bool = False
    loses_disk: bool = False
    """Whether its disk is lost, assuming that the hosts share no storage, which the API does not tell."""


@dataclass
class Forecast:
    servers: list[Prospect] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    needed: Counter[str] = field(default_factory=Counter)
    free: Counter[str] = field(default_factory=Counter)
    """The free capacity of the hosts that may receive servers."""
    refusals: list[str] = field(default_factory=list)
    """Why the hosts must not be disabled, unless that is forced."""

    @property
    def obstructed(self) -> list[Prospect]:
        return [each for each in self.servers if each.obstacle]

    def planned(self, specs: Sequence[EvictionSpec]) -> list[EvictionSpec]:
        """The evictions that carry it out."""
        chosen: dict[str, dict[str, str]] = {spec.host: {} for spec in specs}
        for each in self.servers:
            if each.destination and each.host in chosen:
                single_try = specs[0].attempts == 1 and each.unchecked
                chosen[each.host][each.id] = "" if single_try else each.destination
        groups = {server.id: server.group.id if server.group else "" for server, _, _ in self.claims}
        alone = [replace(spec, destinations=chosen[spec.host], groups=groups, beside=()) for spec in specs]
        together = tuple(alone)
        return [replace(spec, beside=together) for spec in alone]


async def forecast(
    specs: Sequence[EvictionSpec], cloud: Cloud, just_disabled: Collection[str] = ()
) -> Forecast:
    """Hosts that were `just_disabled` are judged as if they were still in service."""
    fleet = await survey(cloud, [spec.host for spec in specs], in_maintenance=True)
    for name in fleet.hosts.keys() & just_disabled:
        fleet.hosts[name].enabled = True
    return forecast_in(fleet, specs)


def forecast_in(fleet: Fleet, specs: Sequence[EvictionSpec]) -> Forecast:
    """The forecast for hosts that are emptied together, with the reasons to refuse that."""
    if not (specs := [spec for spec in specs if spec.host in fleet.hosts]):
        return Forecast()
    serving = [spec.host for spec in specs if fleet.hosts[spec.host].in_service]
    crowded_out = _crowded_out(fleet, specs, serving)
    scheduler = Scheduler(fleet, specs[0].preferred, specs[0].target)
    scheduler.close(serving)
    free: Counter[str] = Counter()
    for provider in (
        each for name in scheduler.receivers for tree in fleet.hosts[name].trees for each in tree
    ):
        free += Counter(provider.total) - provider.used
    result = predict(scheduler, specs)
    result.free, by_id = free, {each.id: each for each in result.servers}
    roomy = {
        request: [
            name for name, host in scheduler.suitable(request).items() if scheduler.slots(host, request)
        ]
        for request in {claim.server.request for claim in result.claims}
    }
    for server, host, _ in result.claims:
        others = (name for name in roomy[server.request] if not server.group or server.group.admits(name))
        by_id[server.id].candidates = list(dict.fromkeys([host.name, *others]))
    if short := [each for each in result.servers if each.lacks_room and each.host in serving] or crowded_out:
        names = first_few([f"{each.name} on {each.host}" for each in short])
        result.refusals.append(f"The other hosts lack room for these servers: {names}")
    result.refusals += emptied_zones(
        {name: (host.zone, host.in_service) for name, host in fleet.hosts.items()}, serving
    )
    return result


def emptied_zones(hosts: Mapping[str, tuple[str, bool]], leaving: Collection[str]) -> list[str]:
    """The refusals for zones that these hosts are the last of. `hosts` has each zone, and if it serves."""
    zones = {hosts[name][0] for name in leaving}
    zones -= {zone for name, (zone, serves) in hosts.items() if serves and name not in leaving}
    return [f"The zone {zone} would be left with no enabled host" for zone in sorted(zones)]


def _crowded_out(fleet: Fleet, specs: Sequence[EvictionSpec], serving: Collection[str]) -> list[Prospect]:
    """The servers that lack room, if more do once these hosts join those that are being drained already.

    What another drain is to leave on its host is not known, so all that it has not stopped is counted.
    """
    named = {spec.host for spec in specs}
    earlier = [spec for spec in specs if spec.host not in serving] + [
        EvictionSpec(name, fallbacks=(Policy.STOP,))
        for name, host in fleet.hosts.items()
        if host.in_maintenance and host.up and host.servers and not host.enabled and name not in named
    ]
    if not (serving and earlier):
        return []
    scheduler, short = Scheduler(fleet), []
    for leaving in ([], serving):
        scheduler.close(leaving)
        outlook = predict(scheduler, earlier + [spec for spec in specs if spec.host in leaving])
        scheduler.undo(outlook.claims)
        short.append([each for each in outlook.servers if each.lacks_room])
    return short[1] if len(short[1]) > len(short[0]) else []


def predict(scheduler: Scheduler, specs: Sequence[EvictionSpec], *, search: bool = True) -> Forecast:
    """Claim a destination for each server that must move. The hosts must be closed to new servers."""
    hosts = scheduler.fleet.hosts
    found = [
        (spec, server, _prospect(spec, server, hosts[spec.host]))
        for spec in specs
        for server in hosts[spec.host].servers.values()
    ]
    moving = [entry for entry in found if entry[2].method not in (None, Policy.STOP) and not entry[1].leaving]
    planned = dict(ChainMap(*(dict(spec.destinations) for spec in specs)))
    failed: dict[str, Collection[str]] = {id: tried for spec in specs for id, tried in spec.failed_at.items()}
    for _, server, prospect in found:
        if server.leaving and (destination := planned.get(server.id)):
            prospect.destination = destination
            if server.group:
                server.group.members[destination] = max(1, server.group.members[destination])
    claims = scheduler.place((server for _, server, _ in moving), planned, failed, search=search)
    for spec, server, prospect in moving:
        if claim := claims.get(server.id):
            prospect.destination, prospect.unchecked = claim.host.name, server.unchecked
        else:
            _explain(scheduler, spec, server, prospect)
    needed = needs_of(server for _, server, prospect in moving if prospect.method != Policy.STOP)
    return Forecast([prospect for _, _, prospect in found], list(claims.values()), needed)


def _prospect(spec: EvictionSpec, server: Server, host: Host) -> Prospect:
    record = server.record
    prospect = Prospect(spec.host, server.id, record["name"], record["status"])
    methods = [spec.policy] if record["status"] == "BUILD" else moves.methods_for(spec, record)
    if moves.is_left_out(spec, record):
        prospect.left_out = True
    elif moves.stays_off(spec, record) and not (methods and host.up):
        pass
    elif not host.up and spec.policy is not Policy.EVACUATE:
        prospect.obstacle = f"{spec.host} is down: evacuate it instead"
    elif methods:
        prospect.method = methods[0]
        prospect.loses_disk = methods[0] is Policy.EVACUATE and bool(record["image"])
    else:
        prospect.obstacle = moves.why_unmovable(spec, record["status"])
    return prospect


def _explain(scheduler: Scheduler, spec: EvictionSpec, server: Server, prospect: Prospect) -> None:
    """A server with no destination is stopped, if the policy allows that, but not for a mere lack of room."""
    record, obstacle = server.record, scheduler.obstacle(server)
    may_stay = moves.stays_off(spec, record) or Policy.STOP in moves.methods_for(spec, record)
    prospect.loses_disk = False
    if may_stay and (spec.forced or obstacle is Obstacle.AFFINITY or scheduler.is_tied(server)):
        prospect.method = None if moves.stays_off(spec, record) else Policy.STOP
        return
    zones = f" {', '.join(sorted(server.request.zones))}" if obstacle is Obstacle.ZONE else ""
    prospect.obstacle, prospect.lacks_room = f"{obstacle}{zones}", obstacle is not Obstacle.AFFINITY
    if spec.policy is Policy.EVACUATE and scheduler.fits_unless_filtered(server):
        prospect.may_fit, prospect.loses_disk = True, bool(record["image"])
        prospect.obstacle += ", if Nova has that filter, so its scheduler is asked once"
