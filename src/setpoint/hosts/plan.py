"""What it takes to bring the cloud to a hosts file. Only managed traits cost a request for each host."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from setpoint.hosts import nova, placement
from setpoint.hosts.file import DeclaredHost, HostsFile
from setpoint.hosts.nova import Record
from setpoint.hosts.spec import Maintenance
from setpoint.hosts.steps.maintenance import needs_disabling
from setpoint.model.cloud import Cloud
from setpoint.model.plans import Action, Change, Difference
from setpoint.model.problems import InvalidInput, Position, Problem
from setpoint.resources.nova import aggregates
from setpoint.resources.nova.aggregate_rules import ZONE_KEY, Aggregate, Edit, Wanted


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

    def changes(self) -> list[Change]:
        by_aggregate: dict[str, list[Edit]] = {}
        for edit in self.edits:
            by_aggregate.setdefault(edit.aggregate, []).append(edit)
        return [
            *(_aggregate_change(name, self.present.get(name), edits) for name, edits in by_aggregate.items()),
            *map(_host_change, self.host_edits),
        ]


async def plan(file: HostsFile, cloud: Cloud) -> HostsPlan:
    services = await nova.admin_services(cloud)
    present = await aggregates.read_all(cloud.compute)
    _refuse_namesakes(file, present)
    retired = {name for name, host in file.hosts.items() if host.maintenance is Maintenance.TERMINATION}
    pending: dict[str, Problem] = {}
    wanted = []
    for each in file.aggregates:
        members = present[each.name].hosts if each.name in present else frozenset()
        wanted.append(_reachable(each, members, services, retired))
        for host in sorted((each.hosts or frozenset()) - members - retired):
            if host not in services and host not in pending:
                pending[host] = _skipped(host, "no compute service", file.at_member(each.name, host))
    edits, refusals = await aggregates.plan_edits(cloud.compute, present, wanted)
    file.refuse(refusals)
    host_edits = await _host_edits(file, services, pending, cloud)
    return HostsPlan(file, present, edits, host_edits, sorted(pending), list(pending.values()))


def _skipped(host: str, lack: str, at: Position) -> Problem:
    message = f"Nova has {lack} for {host}, so it is skipped"
    return Problem(message, at, "A later run will add it. Host names must match exactly.", warning=True)


def _reachable(
    wanted: Wanted, members: frozenset[str], known: Mapping[str, Record], retired: set[str]
) -> Wanted:
    """The wanted aggregate, with the membership of some hosts left as it is.

    Nova cannot add or remove a host that it does not know, and a retiring host leaves only once it is empty.
    """
    if wanted.hosts is None:
        return wanted
    fixed = {host for host in wanted.hosts | members if host not in known or host in retired}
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
class _Survey:
    nodes: dict[str, list[Record]] = field(default_factory=dict)
    unconfirmed: set[str] = field(default_factory=set)
    """Hosts that a cold migration has left, but that still hold its resources."""
    providers: set[str] = field(default_factory=set)


async def _survey(hosts: Mapping[str, DeclaredHost], cloud: Cloud) -> _Survey:
    survey, asked = _Survey(), {host.maintenance for host in hosts.values() if host.maintenance}
    if asked or any(host.traits is not None for host in hosts.values()):
        survey.nodes = await nova.all_nodes(cloud, with_servers=str(bool(asked)).lower())
    for status in ("post-migrating", "finished", "confirming") if Maintenance.MANUAL in asked else ():
        query = {"status": status, "migration_type": "migration"}
        found = await cloud.compute.listing("/os-migrations", "migrations", query, version=nova.VERSION)
        survey.unconfirmed |= {each["source_compute"] for each in found}
    if Maintenance.TERMINATION in asked:
        owned = {node["id"] for nodes in survey.nodes.values() for node in nodes}
        survey.providers = {
            each["name"] for each in await placement.providers(cloud) if each["uuid"] not in owned
        }
    return survey


async def _host_edits(
    file: HostsFile, services: Mapping[str, Record], pending: dict[str, Problem], cloud: Cloud
) -> list[HostEdit]:
    survey = await _survey(file.hosts, cloud)

    async def edit_for(name: str, host: DeclaredHost) -> HostEdit:
        nodes, service = survey.nodes.get(name, []), services.get(name)
        servers = len({server["uuid"] for node in nodes for server in node.get("servers", ())})
        edit = HostEdit(name, reason=host.reason, nodes=tuple(node["id"] for node in nodes), servers=servers)
        if host.maintenance is Maintenance.TERMINATION:
            return replace(
                edit, maintenance=host.maintenance if service or name in survey.providers else None
            )
        if service is None or "id" not in service:
            lack = "no compute service" if service is None else "no answer from the cell"
            pending.setdefault(name, _skipped(name, lack, file.at("hosts", name)))
            return edit
        if host.maintenance is Maintenance.MANUAL:
            due = needs_disabling(service, host.reason) or servers > 0 or name in survey.unconfirmed
        else:
            due = service["status"] == "disabled"
        edit = replace(edit, maintenance=host.maintenance if due else None)
        if host.traits is not None and not nodes:
            pending.setdefault(name, _skipped(name, "no hypervisor yet", file.at("hosts", name)))
        for node in nodes if host.traits is not None else ():
            if (found := placement.custom(await placement.traits(cloud, node["id"]))) != host.traits:
                return replace(edit, traits=host.traits, old_traits=found)
        return edit

    edits = await asyncio.gather(*(edit_for(name, host) for name, host in file.hosts.items()))
    return [edit for edit in edits if edit.traits is not None or edit.maintenance is not None]


def _aggregate_change(name: str, old: Aggregate | None, edits: list[Edit]) -> Change:
    differences = tuple(_differences(old or Aggregate(name), edits))
    if edits[-1].verb == "delete":
        action, reason = Action.DELETE, "it is declared absent"
    elif old is None:
        action, reason = Action.CREATE, "it does not exist yet"
    else:
        parts = dict.fromkeys(difference.property.partition(".")[0] for difference in differences)
        action, reason = Action.UPDATE, f"it differs in {', '.join(parts)}"
    return Change(f"aggregates/{name}", action, reason, "aggregate", differences=differences)


def _differences(old: Aggregate, edits: list[Edit]) -> Iterator[Difference]:
    hosts = set(old.hosts)
    for edit in edits:
        if edit.verb in ("create", "zone") and edit.value:
            yield Difference(ZONE_KEY, old.zone, edit.value)
        yield from (Difference(f"metadata.{key}", old.metadata.get(key), new) for key, new in edit.metadata)
        if edit.verb in ("join", "leave"):
            hosts ^= {edit.value}
    if hosts != old.hosts:
        yield Difference("hosts", sorted(old.hosts), sorted(hosts))


def _host_change(edit: HostEdit) -> Change:
    reasons, differences = [], []
    if edit.traits is not None:
        reasons.append("its traits differ")
        differences.append(Difference("traits", sorted(edit.old_traits), sorted(edit.traits)))
    emptied = f"emptied (servers: {edit.servers})"
    if edit.maintenance is not None:
        reasons.append(
            {
                Maintenance.NONE: "its maintenance is over: it will be enabled",
                Maintenance.MANUAL: f"it is in maintenance: it will be disabled and {emptied}",
                Maintenance.TERMINATION: f"it is terminated: it will be {emptied} and removed from the cloud",
            }[edit.maintenance]
        )
    action = Action.DELETE if edit.maintenance is Maintenance.TERMINATION else Action.UPDATE
    return Change(f"hosts/{edit.host}", action, "; ".join(reasons), "host", differences=tuple(differences))
