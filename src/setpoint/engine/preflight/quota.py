"""Compares what a plan needs with what the project's quotas have left."""

from collections import Counter
from collections.abc import Mapping, Sequence

from setpoint.engine.plan.decision import Decision
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import Forecast
from setpoint.model.cloud import Cloud
from setpoint.model.plans import Action, Change
from setpoint.model.problems import SetpointError


async def check_quotas(
    engine: EngineContext, decisions: Sequence[Decision], changes: Sequence[Change]
) -> tuple[list[str], list[str]]:
    """Warnings, and a blocker for each replacement that cannot fit even if it is the only one.

    The warnings are for the peak: what is replaced or removed is still there while its successors are made.
    """
    cloud, needed = engine.cloud, Counter[str]()
    try:
        demands = [(decision, await extra_demand(cloud, decision)) for decision in decisions]
        for _, demand in demands:
            needed.update(demand)
        asked = {name for _, demand in demands for name in +demand if needed[name] > 0}
        left = await cloud.quota_left(frozenset(asked)) if asked else {}
        short = {name: remaining for name, remaining in sorted(left.items()) if needed[name] > remaining}
        freed = await _freed_early(engine, changes) if short else Counter[str]()
    except SetpointError as error:
        return [f"Quotas could not be checked: {error}"], []
    room = {name: remaining + freed[name] for name, remaining in short.items()}
    warnings = [
        f"This needs {needed[name]} more of the quota {name}, and only {remaining} remain."
        for name, remaining in short.items()
    ]
    blockers = [
        f"{decision.desired.path}: {reason}"
        for decision, demand in demands
        if takes_from_old(decision) and (reason := exceeded(demand, room))
    ]
    return warnings, blockers


def takes_from_old(decision: Decision) -> bool:
    """Whether the decision replaces a created instance, which may have to be released or deleted first."""
    subject = decision.subject
    return bool(decision.action is Action.REPLACE and subject and subject.instance.made)


async def extra_demand(cloud: Cloud, decision: Decision) -> Counter[str]:
    """The quota that a decision needs, less what its resource already holds and gives back."""
    kind, subject = decision.desired.type, decision.subject
    needed = Counter[str]()
    if decision.action is not Action.IMPORT:
        needed.update(await Forecast.of(kind).demand(cloud, decision.properties))
        if subject and subject.instance.kind == kind.name and (decision.keeps or decision.delete_first):
            needed.subtract(await Forecast.of(kind).demand(cloud, subject.instance.properties))
    return needed


def exceeded(demand: Mapping[str, int], left: Mapping[str, int]) -> str | None:
    for name, remaining in sorted(left.items()):
        if demand.get(name, 0) > remaining:
            return (
                f"Its replacement needs {demand[name]} more of the quota {name}, and only {remaining} "
                "remain. The old one is left as it is."
            )
    return None


async def _freed_early(engine: EngineContext, changes: Sequence[Change]) -> Counter[str]:
    """The quota that is freed by the deletions which need not wait for the cleanup."""
    stored, freed = engine.tree.paths(), Counter[str]()
    for change in changes:
        early = change.delete_first or not change.data_loss
        if change.action is Action.DELETE and early and change.instance_id in stored:
            instance = stored[change.instance_id][1]
            forecast = Forecast.of(engine.type_of(instance))
            freed.update(await forecast.demand(engine.cloud, instance.properties))
    return freed
