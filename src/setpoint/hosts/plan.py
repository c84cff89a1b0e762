"""What it takes to bring the cloud to a hosts file. Only managed traits cost a request for each host."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from setpoint.hosts import disabling, moves, nova, placement
from setpoint.hosts.capacity.forecast import Forecast, forecast_in
from setpoint.hosts.capacity.survey import survey
from setpoint.hosts.file import DeclaredHost, HostsFile
from setpoint.hosts.nova import Record
from setpoint.hosts.spec import EvictionSpec, Maintenance
from setpoint.model.cloud import Cloud
from setpoint.model.problems import InvalidInput, Position, Problem
from setpoint.resources.nova import aggregates
from setpoint.resources.nova.aggregate_rules import Aggregate, Edit, Wanted


@dataclass(frozen=True)
class HostEdit:
    host: str
    traits: frozenset[str] | None = None
    maintenance: Maintenance | None = None
    """The maintenance to enter or leave. Like `traits`, it is None if nothing has to change."""
    reason: str = ""
    nodes: tuple[str, ...] = ()
    old_traits: frozenset[str] = field(default=frozenset(), compare=False)
    servers: int = field(default=0, compare=False)


@dataclass(frozen=True)
class HostsPlan:
    file: HostsFile
    present: dict[str, Aggregate]
    edits: list[Edit]
    host_edits: list[HostEdit]
    pending: list[str]
    """Hosts that are skipped until Nova knows them."""
    warnings: list[Problem]
    selected: frozenset[str] | None = None
    evictions: list[EvictionSpec] = field(default_factory=list)
    forecast: Forecast = field(default_factory=Forecast)
    kept_disabled: dict[str, str] = field(default_factory=dict)
    """Hosts that the file would enable, but that someone else disabled. Each has the words to say so."""


async def plan(file: HostsFile, cloud: Cloud, selected: frozenset[str] | None = None) -> HostsPlan:
    """With `selected`, only what concerns those hosts is planned."""
    services = await nova.admin_services(cloud)
    present = await aggregates.read_all(cloud.compute)
    _refuse_namesakes(file, present)
    whole, file = file, file if selected is None else _narrowed(file, present, selected)
    retired = {name for name, host in file.hosts.items() if host.maintenance is Maintenance.TERMINATION}
    pending: dict[str, Problem] = {}
    joining = {
        host
        for each in file.aggregates
        for host in (each.hosts or frozenset()) - present.get(each.name, Aggregate(each.name)).hosts
    }
    wanted = []
    for each in file.aggregates:
        members = present[each.name].hosts if each.name in present else frozenset()
        wanted.append(_reachable(each, members, services, retired, joining))
        for host in sorted((each.hosts or frozenset()) - members - retired):
            if host not in services and host not in pending:
                pending[host] = _skipped(host, "no compute service", file.at_member(each.name, host))
    edits, refusals = await aggregates.plan_edits(cloud.compute, present, wanted)
    file.refuse(refusals)
    host_edits = await _host_edits(file, services, pending, cloud)
    kept = {
        name: disabling.stays_disabled(services[name])
        for name, host in file.hosts.items()
        if host.maintenance is Maintenance.NONE and name in services and _must_stay_disabled(services[name])
    }
    warnings = [
        *pending.values(),
        *(Problem(kept[name], file.at("hosts", name), warning=True) for name in kept),
    ]
    evictions, outlook = await _forecast(host_edits, _as_wanted(present, wanted), services, cloud)
    return HostsPlan(
        whole, present, edits, host_edits, sorted(pending), warnings, selected, evictions, outlook, kept
    )


def _must_stay_disabled(service: Record) -> bool:
    """A file that is applied regularly must not enable a host that is being rolled, or failed that."""
    return disabling.by_another(service) or bool(disabling.by_roll(service))


def _narrowed(file: HostsFile, present: Mapping[str, Aggregate], selected: frozenset[str]) -> HostsFile:
    """The entries of these hosts, and the aggregates that they are in or join. Other members stay."""
    wanted = []
    for each in file.aggregates:
        members = present[each.name].hosts if each.name in present else frozenset()
        declared = frozenset() if each.absent else members if each.hosts is None else each.hosts
        if selected & (members | declared):
            kept = Wanted(each.name) if each.absent else each
            wanted.append(replace(kept, hosts=declared & selected | members - selected))
    return replace(
        file, aggregates=wanted, hosts={name: host for name, host in file.hosts.items() if name in selected}
    )


def _as_wanted(present: Mapping[str, Aggregate], wanted: Sequence[Wanted]) -> dict[str, Aggregate]:
    result = dict(present)
    for each in wanted:
        old = result.pop(each.name, Aggregate(each.name))
        if not each.absent:
            metadata = old.metadata if each.metadata is None else each.metadata
            hosts = old.hosts if each.hosts is None else each.hosts
            result[each.name] = replace(old, zone=each.zone or old.zone, metadata=metadata, hosts=hosts)
    return result


async def _forecast(
    edits: Sequence[HostEdit], planned: Mapping[str, Aggregate], services: Mapping[str, Record], cloud: Cloud
) -> tuple[list[EvictionSpec], Forecast]:
    """The drains, in the fleet as it will be with the plan's traits, aggregates and enabled hosts."""
    specs = [EvictionSpec(each.host) for each in edits if each.maintenance and each.host in services]
    if not specs:
        return [], Forecast()
    fleet = await survey(cloud, [each.host for each in edits], planned, in_maintenance=True)
    for edit in edits:
        if host := fleet.hosts.get(edit.host):
            host.enabled |= edit.maintenance is Maintenance.NONE
            for root, *_ in host.trees if edit.traits is not None else ():
                root.traits = root.traits - placement.custom(root.traits) | (edit.traits or frozenset())
    outlook = forecast_in(fleet, specs)
    return outlook.planned(specs), outlook


def _skipped(host: str, lack: str, at: Position) -> Problem:
    message = f"Nova has {lack} for {host}, so it is skipped"
    return Problem(message, at, "A later run will add it. Host names must match exactly.", warning=True)


def _reachable(
    wanted: Wanted, members: frozenset[str], known: Mapping[str, Record], retired: set[str], joining: set[str]
) -> Wanted:
    """The wanted aggregate, with the membership of some hosts left as it is.

    Nova cannot add or remove a host that it does not know, and a retiring host leaves only once it is empty.
    An unknown name may be a member's, misspelt, so beside one only those leave that are `joining` another.
    """
    if wanted.hosts is None:
        return wanted
    fixed = {host for host in wanted.hosts | members if host not in known or host in retired}
    if wanted.hosts - members - known.keys() - retired:
        fixed |= members - joining
    return replace(wanted, hosts=wanted.hosts - fixed | members & fixed)


def _refuse_namesakes(file: HostsFile, present: Mapping[str, Aggregate]) -> None:
    """Refuse aggregates whose names differ only by case, which Nova's database treats as equal."""
    seen = {name.lower(): name for name in present}
    for each in file.aggregates:
        if not each.absent and each.name not in present:
            twin = seen.setdefault(each.name.lower(), each.name)
            if twin != each.name:
                message = f"The aggregates '{twin}' and '{each.name}' differ only by case"
                raise InvalidInput(Problem(message, file.at("aggregates", each.name)))


@dataclass
class _Remains:
    """What the hosts still have in Nova and Placement."""

    nodes: dict[str, list[Record]] = field(default_factory=dict)
    unconfirmed: set[str] = field(default_factory=set)
    """Hosts that a cold migration has left, but that still hold its resources."""
    providers: set[str] = field(default_factory=set)


async def _remains(hosts: Mapping[str, DeclaredHost], cloud: Cloud) -> _Remains:
    remains, asked = _Remains(), {host.maintenance for host in hosts.values() if host.maintenance}
    if asked or any(host.traits is not None for host in hosts.values()):
        remains.nodes = await nova.all_nodes(cloud, with_servers=str(bool(asked)).lower())
    for status in ("post-migrating", "finished", "confirming") if Maintenance.MANUAL in asked else ():
        query = {"status": status, "migration_type": "migration"}
        found = await cloud.compute.listing("/os-migrations", "migrations", query, version=nova.VERSION)
        for each in (each for each in found if each["source_compute"] in hosts):
            if (server := await nova.server(cloud, each["instance_uuid"])) and moves.is_moving(server):
                remains.unconfirmed.add(each["source_compute"])
    if Maintenance.TERMINATION in asked:
        owned = {node["id"] for nodes in remains.nodes.values() for node in nodes}
        remains.providers = {
            each["name"] for each in await placement.providers(cloud) if each["uuid"] not in owned
        }
    return remains


async def _host_edits(
    file: HostsFile, services: Mapping[str, Record], pending: dict[str, Problem], cloud: Cloud
) -> list[HostEdit]:
    remains = await _remains(file.hosts, cloud)

    async def edit_for(name: str, host: DeclaredHost) -> HostEdit:
        nodes, service = remains.nodes.get(name, []), services.get(name)
        servers = len({server["uuid"] for node in nodes for server in node.get("servers", ())})
        edit = HostEdit(name, reason=host.reason, nodes=tuple(node["id"] for node in nodes), servers=servers)
        if host.maintenance is Maintenance.TERMINATION:
            return replace(
                edit, maintenance=host.maintenance if service or name in remains.providers else None
            )
        if service is None or "id" not in service:
            lack = "no compute service" if service is None else "no answer from the cell"
            pending.setdefault(name, _skipped(name, lack, file.at("hosts", name)))
            return edit
        if host.maintenance is Maintenance.MANUAL:
            due = disabling.is_due(service, host.reason) or servers > 0 or name in remains.unconfirmed
        else:
            due = service["status"] == "disabled" and not _must_stay_disabled(service)
        edit = replace(edit, maintenance=host.maintenance if due else None)
        if host.traits is not None and not nodes:
            pending.setdefault(name, _skipped(name, "no hypervisor yet", file.at("hosts", name)))
        for node in nodes if host.traits is not None else ():
            if (found := placement.custom(await placement.traits(cloud, node["id"]))) != host.traits:
                return replace(edit, traits=host.traits, old_traits=found)
        return edit

    edits = await asyncio.gather(*(edit_for(name, host) for name, host in file.hosts.items()))
    return [edit for edit in edits if edit.traits is not None or edit.maintenance is not None]
