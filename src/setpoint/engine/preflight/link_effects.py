"""Adds the effects of removing links to a plan. Only the whole plan tells a removal from a move."""

from collections.abc import Sequence
from dataclasses import replace

from setpoint.engine.plan.decision import Decision
from setpoint.engine.preflight.future_links import links_with
from setpoint.engine.refresh.links import StoredLinks, has_links, holds_of
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import Forecast, Linking
from setpoint.model.links import Hold
from setpoint.model.plans import Action, Change
from setpoint.model.records import ResourceInstance
from setpoint.model.removals import Link


def with_link_effects(
    engine: EngineContext, changes: Sequence[Change], decisions: Sequence[Decision] = ()
) -> list[Change]:
    """Adds the loss of a link that goes, and takes away the disruption where none does."""
    linking = {each.desired.path: each for each in decisions if has_links(each.desired.type)}
    if not linking and not any(change.instance_id for change in changes):
        return list(changes)
    stored = engine.tree.paths()
    updated = {path: each.subject for path, each in linking.items() if each.subject and each.keeps}
    changing = {change.instance_id for change in changes} | {each.instance.id for each in updated.values()}
    desired = {
        link
        for path, each in linking.items()
        for link in links_with(
            each.desired, each.properties, updated[path].instance if path in updated else None
        )
    }

    left_to_others: dict[Link, bool] = {}

    def goes(instance: ResourceInstance, hold: Hold) -> bool:
        if not hold.ours or hold.link in desired or hold.link[:2] in desired:
            return False
        if hold.link not in left_to_others:
            others = StoredLinks(engine, instance).others(hold.link)
            left_to_others[hold.link] = any(
                holder.stays and (holder.spared or each.id not in changing) for each, holder in others
            )
        return not left_to_others[hold.link]

    def complete(change: Change) -> Change:
        if change.action in (Action.DELETE, Action.REPLACE) and change.instance_id in stored:
            instance, subject = stored[change.instance_id][1], None
            kind = engine.type_of(instance)
            # An object's links end with it, and its `loses_data` covers them.
            if not has_links(kind) or kind.carries_token(instance):
                return change
        elif change.action in (Action.UPDATE, Action.RECOVER) and (subject := updated.get(change.resource)):
            instance, kind = subject.seen, engine.type_of(subject.seen)
        else:
            return change
        held = holds_of(engine, instance)
        if going := [each.link for each in held if goes(instance, each)]:
            losses = (change.loses, *(Linking.of(kind).link_loss(instance, link) for link in going))
            return replace(change, loses=" and ".join(dict.fromkeys(filter(None, losses))) or None)
        if subject is None:
            return replace(change, disruption=None) if held else change
        # A property that is emptied of its links cuts nothing, since they all stay.
        declared = set(Linking.of(kind).links(instance))
        changed = {
            key: value
            for key in subject.effects
            if (value := subject.properties.get(key))
            or set(Linking.of(kind).links(replace(instance, properties={**instance.properties, key: value})))
            == declared
        }
        if change.disruption and changed.keys() != subject.effects.keys():
            disruption = Forecast.of(kind).disruption(Action.UPDATE, instance, changed) if changed else None
            return replace(change, disruption=disruption)
        return change

    return [complete(change) for change in changes]
