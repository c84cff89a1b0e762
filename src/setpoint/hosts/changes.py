"""The plan for a hosts file, in the form of a stack's plan, so that it is shown in the same way."""

from collections.abc import Iterator

from setpoint.hosts.plan import HostEdit, HostsPlan
from setpoint.hosts.spec import Maintenance
from setpoint.model.plans import Action, Change, Difference
from setpoint.resources.nova.aggregate_rules import ZONE_KEY, Aggregate, Edit


def changes(plan: HostsPlan) -> list[Change]:
    by_aggregate: dict[str, list[Edit]] = {}
    for edit in plan.edits:
        by_aggregate.setdefault(edit.aggregate, []).append(edit)
    return [
        *(_aggregate_change(name, plan.present.get(name), edits) for name, edits in by_aggregate.items()),
        *map(_host_change, plan.host_edits),
    ]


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
