"""Warns of a plan that needs more than the project's quotas have left."""

from collections import Counter
from collections.abc import Sequence

from setpoint.engine.planning.decision import Decision
from setpoint.model.cloud import Cloud
from setpoint.model.plans import Action
from setpoint.model.problems import SetpointError


async def quota_warnings(cloud: Cloud, decisions: Sequence[Decision]) -> list[str]:
    """At the peak: what is replaced or removed is still there while its successors are made."""
    needed: Counter[str] = Counter()
    try:
        for decision in decisions:
            resource_type, subject = decision.wanted.type, decision.subject
            if decision.action is Action.IMPORT:
                continue
            needed.update(await resource_type.demand(cloud, decision.properties))
            if (
                subject
                and subject.instance.kind == resource_type.name
                and (decision.keeps or decision.delete_first)
            ):
                needed.subtract(await resource_type.demand(cloud, subject.instance.properties))
        left = await cloud.quota_left(frozenset(+needed)) if +needed else {}
    except SetpointError as error:
        return [f"Quotas could not be checked: {error}"]
    return [
        f"This needs {needed[name]} more of the quota {name}, and only {remaining} remain."
        for name, remaining in sorted(left.items())
        if needed[name] > remaining
    ]
