"""Decisions, put as the lines of a plan."""

import hashlib
import json
from collections.abc import Iterator

from setpoint.engine.names import join
from setpoint.engine.planning.decision import Decision, is_spared, loss_on_delete
from setpoint.engine.planning.differences import differences_of
from setpoint.engine.reading import Setting
from setpoint.model.plans import Action, Change
from setpoint.model.records import Instance
from setpoint.model.resource_type import Effect
from setpoint.model.values import Unknown, leaves


def change_for(decision: Decision) -> Change:
    assert decision.action
    wanted, subject = decision.wanted, decision.subject
    differences = tuple(differences_of(wanted, subject)) if subject else ()
    changed = [wanted.properties.get(difference.property) for difference in differences]
    sources = {leaf.path for leaf in leaves(changed) if isinstance(leaf, Unknown) and leaf.path}
    reason = decision.reason
    if subject and subject.effect is Effect.REBUILD and decision.keeps:
        reason += ", which rebuilds it"
    if subject and decision.action is Action.REPLACE and not subject.unfit:
        reason += ", which cannot be done in place"
    if not wanted.definition.certain:
        reason += " (if its condition turns out true)"
    return Change(
        resource=wanted.path,
        action=decision.action,
        reason=reason,
        resource_type=wanted.definition.type_name,
        loses=decision.loses,
        differences=differences,
        because_of=tuple(sorted(sources)),
        delete_first=decision.delete_first,
        digest=hashlib.sha256(json.dumps(decision.properties, default=repr).encode()).hexdigest(),
    )


def removal(setting: Setting, path: str, instance: Instance, reason: str) -> Iterator[Change]:
    """The changes that take an instance out of the stack, with all that is inside it."""
    if is_spared(instance):
        why = "it is external" if instance.external else "its deletion policy is Retain"
        yield Change(path, Action.RETAIN, f"{reason}; {why}, so it stays in the cloud", instance.type_name)
        return
    if instance.deletion_policy == "Snapshot":
        reason += "; a snapshot is taken first"
    loses = loss_on_delete(instance, setting.type_of(instance))
    yield Change(path, Action.DELETE, reason, instance.type_name, loses, digest=instance.id)
    yield from contents_removal(setting, path, instance)


def contents_removal(setting: Setting, path: str, instance: Instance) -> Iterator[Change]:
    for member in setting.tree.members(setting.tree.inner_stack(instance)):
        yield from removal(setting, join(path, member.name), member, f"it is part of {path}")
