"""Turns decisions into the changes that a plan lists."""

import hashlib
import json
from collections.abc import Iterator

from setpoint.engine.plan.decision import Decision, parts_lost
from setpoint.engine.plan.differences import differences_of
from setpoint.engine.plan.policies import is_retained, loss_on_delete, safer_policy
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import join
from setpoint.model.capabilities import FinalSnapshot, Forecast
from setpoint.model.plans import Action, Change, Disruption
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import Effect
from setpoint.model.values import Unknown, leaves


def change_for(decision: Decision) -> Change:
    assert decision.action
    desired, subject = decision.desired, decision.subject
    differences = tuple(differences_of(desired, subject)) if subject else ()
    changed = [decision.properties.get(difference.property) for difference in differences]
    changed += [desired.properties.get(difference.property) for difference in differences]
    sources = {leaf.path for leaf in leaves(changed) if isinstance(leaf, Unknown) and leaf.path}
    reason = decision.reason
    if subject and subject.effect is Effect.REBUILD and decision.keeps and not parts_lost(subject):
        reason += ", which rebuilds it"
    if subject and decision.action is Action.REPLACE and not subject.unfit:
        reason += ", which cannot be done in place"
    if not desired.definition.certain:
        reason += " (if its condition turns out true)"
    old = _old_instance(decision)
    snapshot = bool(old and old.made and safer_policy(old, desired.definition) == "Snapshot")
    if snapshot and decision.action is Action.REPLACE:
        reason += "; a snapshot is taken of the old one"
    return Change(
        resource=desired.path,
        action=Action.IMPORT if decision.adopts and not differences else decision.action,
        reason=reason,
        resource_type=desired.definition.type_name,
        loses=decision.loses,
        differences=differences,
        because_of=tuple(sorted(sources)),
        delete_first=decision.delete_first,
        disruption=_disruption(decision),
        instance_id=old.id if old else "",
        snapshot=snapshot,
        digest=hashlib.sha256(json.dumps(decision.properties, default=repr).encode()).hexdigest()[:32],
    )


def _old_instance(decision: Decision) -> ResourceInstance | None:
    if decision.action is Action.REPLACE and decision.subject:
        return decision.subject.instance
    return (
        next((each for each in decision.gone if each.made), None)
        if decision.action is Action.CREATE
        else None
    )


def _disruption(decision: Decision) -> Disruption | None:
    kind, subject = decision.desired.type, decision.subject
    if subject is None or not subject.instance.made or subject.instance.kind != kind.name:
        return None
    changed = {key: subject.properties.get(key) for key in subject.effects}
    if decision.action is Action.REPLACE:
        return Forecast.of(kind).disruption(Action.REPLACE, subject.seen, changed)
    return Forecast.of(kind).disruption(Action.UPDATE, subject.seen, changed) if changed else None


def removal(engine: EngineContext, path: str, instance: ResourceInstance, reason: str) -> Iterator[Change]:
    """The changes that take an instance out of the stack, with all that is inside it."""
    kind = engine.type_of(instance)
    if is_retained(instance):
        why = "it is external" if instance.external else "its deletion policy is Retain"
        loses = kind.loses_data(instance) if kind.local else None
        reason += f"; {why}, " + ("but only the stack has it" if loses else "so it stays in the cloud")
        yield Change(path, Action.RETAIN, reason, instance.type_name, loses, instance_id=instance.id)
        return
    if snapshot := instance.deletion_policy == "Snapshot" and instance.made:
        reason += "; a snapshot is taken first"
    yield Change(
        path,
        Action.DELETE,
        reason,
        instance.type_name,
        loss_on_delete(instance, kind),
        disruption=Forecast.of(kind).disruption(Action.DELETE, instance, {}) if instance.made else None,
        instance_id=instance.id,
        snapshot=snapshot,
        digest=instance.id,
    )
    yield from contents_removal(engine, path, instance)


def contents_removal(engine: EngineContext, path: str, instance: ResourceInstance) -> Iterator[Change]:
    for member in engine.tree.members(engine.tree.inner_stack(instance)):
        yield from removal(engine, join(path, member.name), member, f"it is part of {path}")


def may_lose_data(engine: EngineContext, path: str, container: ResourceInstance) -> bool:
    """Whether deleting any member may lose data, its volumes' included. For when it is not known which go."""
    stored = engine.tree.paths()
    return any(
        change.data_loss
        or (
            change.action is Action.DELETE
            and isinstance(engine.type_of(stored[change.instance_id][1]), FinalSnapshot)
        )
        for change in contents_removal(engine, path, container)
    )


def snapshot_removals(engine: EngineContext) -> Iterator[Change]:
    """The changes that delete a stack's snapshots with it, as Heat does."""
    for each in engine.store.listings.snapshots(engine.tree.root.id):
        if each.resources:
            loses = f"its copies of {', '.join(sorted(each.resources))}"
            yield Change(
                f"(snapshot {each.name or each.id})",
                Action.DELETE,
                "the stack is destroyed",
                "stack snapshot",
                loses,
                digest=each.id,
            )
