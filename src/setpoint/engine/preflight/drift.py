"""Reads a whole stack from the cloud, and finds its drift and what would undo that."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from setpoint.engine.plan.differences import shown_as_stored
from setpoint.engine.plan.pins import unpin
from setpoint.engine.plan.policies import loss_on_delete
from setpoint.engine.preflight.losses import data_held
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.refresh.prefetch import Prefetch
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.protection import losing, protection_of
from setpoint.model.capabilities import ChangeRules, HealthChecks
from setpoint.model.drift import Deviation, Drift, ignored_properties
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import Effect
from setpoint.model.values import Properties, same


@dataclass
class Refresh:
    drift: list[Drift] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    """The ids of the instances whose objects are gone."""
    changed: dict[str, set[str]] = field(default_factory=dict)
    """By instance id, the properties that were changed by hand, whether or not that is ignored."""


async def refresh(engine: EngineContext, ignored: Mapping[str, Sequence[str]] | None = None) -> Refresh:
    tree, found = engine.tree, Refresh()
    current = tree.walk(tree.root.id, current=True)
    readable = {path: each for path, each in current if each.made and not engine.type_of(each).local}
    observer = Observer((prefetch := Prefetch(engine, readable.values())).engine)

    async def check(path: str, instance: ResourceInstance) -> Drift | None:
        await prefetch.wait_for(kind := engine.type_of(instance))
        observation = await observer.read(instance)
        if observation.error:
            is_foreign = observation.of_another_user
            return Drift(
                path, instance.type_name, "unchecked" if is_foreign else "unreadable", observation.error
            )
        if (seen := observation.instance) is None:
            found.missing += [] if instance.external else [instance.id]
            return _deleted(engine, path, instance)
        if instance.external:
            return None
        live = kind.live_properties(seen)
        unfinished = _set_by_update(instance, live)
        if by_hand := live.keys() - unfinished:
            found.changed[instance.id] = by_hand
        if reason := HealthChecks.of(kind).broken(seen):
            drift = Drift(path, instance.type_name, "broken", engine.redactor.scrub(reason))
            if remedy := HealthChecks.of(kind).remedy(seen):
                return replace(drift, advice=remedy)
            drift = replace(drift, repair="replace" if HealthChecks.of(kind).survives_error else "converge")
            return await _with_data_loss(engine, instance, seen, drift, replaces=True)
        left_alone = ignored_properties(ignored or {}, path)
        live = {key: value for key, value in live.items() if key not in left_alone}
        if not live:
            return None
        drift = await _changed(engine, path, instance, seen, live)
        if own := sorted(unfinished & live.keys()):
            advice = (
                f"An update that did not finish set {', '.join(own)}. "
                "`resume` finishes that, and `up` goes to the template that it is given."
            )
            if len(own) == len(live):
                return replace(drift, repair=None, loses=None, advice=advice)
            return replace(drift, advice=f"{advice} {drift.advice}".strip())
        return drift

    found.drift = [each for each in await asyncio.gather(*map(check, readable, readable.values())) if each]
    return found


def _set_by_update(instance: ResourceInstance, live: Properties) -> set[str]:
    """The properties that have what an unfinished update asked for. The first of several may be drift."""
    asked = instance.attempts[1:] or instance.attempts
    return {key for key, value in live.items() if any(same(value, each.get(key)) for each in asked)}


def _deleted(engine: EngineContext, path: str, instance: ResourceInstance) -> Drift:
    drift = Drift(path, instance.type_name, "deleted", "it no longer exists")
    if instance.external:
        return replace(drift, advice="It is external, so give it the external_id of another object.")
    lost = engine.type_of(instance).loses_data(instance)
    return replace(drift, repair="up", advice=f"A new one will lack {lost}." if lost else "")


async def _changed(
    engine: EngineContext, path: str, instance: ResourceInstance, seen: ResourceInstance, live: Properties
) -> Drift:
    kind, actual = engine.type_of(instance), {**instance.properties, **live}
    effects = {key: kind.effect(key, actual, instance.properties) for key in sorted(live)}
    shown = [unpin(kind.properties, side, instance.pins) for side in (instance.properties, actual)]
    differences = []
    for key, effect in effects.items():
        declared, found = (shown_as_stored(instance, key, shown[0].get(key), side.get(key)) for side in shown)
        found = engine.redactor.scrub_data(found)  # Someone may have copied a secret there.
        differences.append(Deviation(key, declared, found, effect in (Effect.UPDATE, Effect.REBUILD)))
    drift = Drift(path, instance.type_name, "changed", f"{', '.join(effects)} changed", tuple(differences))
    if stuck := [each.property for each in differences if not each.in_place]:
        drift = replace(
            drift, repair="replace", advice=f"To keep it, give {', '.join(stuck)} that value in the template."
        )
    else:
        drift = replace(drift, repair="converge")
    if stuck or Effect.REBUILD in effects.values():
        parts = (ChangeRules.of(kind).update_loss(key, actual, instance.properties) for key in effects)
        drift = replace(
            drift, loses=None if stuck else engine.redactor.scrub(" and ".join(filter(None, parts))) or None
        )
        return await _with_data_loss(engine, instance, seen, drift, replaces=bool(stuck))
    return drift


async def _with_data_loss(
    engine: EngineContext, instance: ResourceInstance, seen: ResourceInstance, drift: Drift, *, replaces: bool
) -> Drift:
    """Complete a drift that only a replacement or a rebuild undoes."""
    if protection_of(engine.tree, instance) is not None:
        fate = "replaced" if replaces else losing(drift.loses) if drift.loses else "rebuilt"
        why = f"It is protected, so it cannot be {fate}."
        return replace(drift, repair=None, advice=f"{why} {drift.advice}".strip())
    kind = engine.type_of(instance)
    if not replaces:
        return replace(drift, loses=drift.loses or kind.loses_data(seen) or "its contents")
    try:
        loses = (
            loss_on_delete(seen, kind)
            if instance.deletion_policy != "Delete"
            else await data_held(engine, seen)
        )
    except SetpointError:
        loses = "any data that goes with it"
    return replace(drift, loses=loses and engine.redactor.scrub(loses))
