"""The aggregates that one host belongs to, at each stage of its life."""

from collections.abc import Mapping
from dataclasses import replace

from setpoint.hosts.conditions import Kind, Wait
from setpoint.hosts.spec import TEST_AGGREGATE, HostSpec
from setpoint.hosts.status import HostStatus
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.problems import SetpointError
from setpoint.resources.nova import aggregates
from setpoint.resources.nova.aggregate_rules import Aggregate, Edit, Wanted

_MESSAGES = {
    "TestAggregates": "The host is in its test aggregates",
    "WaitingForTraits": "The declared aggregates wait for the traits",
    "EvictionInProgress": "Aggregates stay as they are until the host is empty",
    "Terminating": "Aggregates are cleared for termination",
    "Succeeded": "Aggregates are up to date",
}


class RefusedMembership(SetpointError):
    """An aggregate is missing, or Nova would refuse the change of zone."""


async def update_aggregates(spec: HostSpec, status: HostStatus, cloud: Cloud) -> Wait | None:
    if not spec.lifecycle or (stage := _stage(spec, status)) is None:
        return None
    try:
        present = await aggregates.read_all(cloud.compute)
        try:
            tested = status.conditions.reason(Kind.ONBOARDING) == "Handover" and not status.adopted
            unmanaged = stage == "Succeeded" and spec.aggregates is None and not tested
            for edit in [] if unmanaged else await membership_edits(spec, stage, present, cloud):
                await aggregates.make_edit(cloud.compute, edit, present)
        finally:
            status.aggregates = [
                {"name": name, "uuid": each.uuid, "metadata": dict(each.metadata)}
                for name, each in sorted(present.items())
                if spec.name in each.hosts
            ]
    except (CloudError, RefusedMembership) as error:
        status.conditions.set(Kind.AGGREGATES, False, "Failed", str(error))
        return Wait(str(error), "blocker")
    status.conditions.set(Kind.AGGREGATES, stage == "Succeeded", stage, _MESSAGES[stage])
    return None


def _stage(spec: HostSpec, status: HostStatus) -> str | None:
    """The stage of the host's aggregates, which is also the reason of their condition."""
    onboarding = status.conditions.reason(Kind.ONBOARDING)
    if spec.terminating:
        return "Terminating" if status.evicted else "EvictionInProgress"
    if not status.service_id or onboarding in (None, "Aborted"):
        return None
    if onboarding in ("Initial", "Testing"):
        return "TestAggregates"
    waits = onboarding == "Handover" and not status.conditions.is_true(Kind.TRAITS)
    return "WaitingForTraits" if waits else "Succeeded"


async def membership_edits(
    spec: HostSpec, stage: str, present: Mapping[str, Aggregate], cloud: Cloud
) -> list[Edit]:
    joined = {name for name, each in present.items() if spec.name in each.hosts}
    zone = {spec.zone_aggregate} if spec.zone_aggregate else set()
    match stage:
        case "Terminating":
            names: set[str] = set()
        case "TestAggregates":
            names = (
                zone | ({TEST_AGGREGATE} & present.keys()) | (joined if spec.aggregates is None else set())
            )
        case "Succeeded":
            names = zone | joined - {TEST_AGGREGATE} if spec.aggregates is None else set(spec.aggregates)
        case _:
            return []
    if missing := sorted(names - present.keys()):
        raise RefusedMembership(f"There is no aggregate named {', '.join(missing)}")
    # Seen with this host alone, so that a fault among the other members is not blamed on it.
    ours = {name: replace(each, hosts=each.hosts & {spec.name}) for name, each in present.items()}
    wanted = [
        Wanted(name, hosts=frozenset({spec.name} if name in names else ())) for name in sorted(names ^ joined)
    ]
    edits, refusals = await aggregates.plan_edits(cloud.compute, ours, wanted)
    if refusals:
        raise RefusedMembership("; ".join(refusal.message for refusal in refusals))
    return edits
