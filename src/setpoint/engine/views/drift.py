"""Drift: how the objects in the cloud differ from what was last applied."""

import asyncio
from dataclasses import dataclass
from typing import Literal

from setpoint.engine.plan.differences import shown_as_stored
from setpoint.engine.plan.pins import unpin
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import HealthChecks
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import Effect
from setpoint.model.values import Json


@dataclass(frozen=True)
class Deviation:
    property: str
    declared: Json
    actual: Json
    in_place: bool
    """Whether `up --converge` can undo it. Otherwise it takes `--replace`."""


@dataclass(frozen=True)
class Drift:
    resource: str
    resource_type: str
    status: Literal["changed", "deleted", "broken", "unreadable"]
    reason: str
    differences: tuple[Deviation, ...] = ()


async def find_drift(engine: EngineContext) -> list[Drift]:
    tree = engine.tree
    checks = (
        _check(engine, path, instance)
        for path, instance in tree.walk(tree.root.id, current=True)
        if instance.made and not engine.type_of(instance).local
    )
    return [drift for drift in await asyncio.gather(*checks) if drift]


async def _check(engine: EngineContext, path: str, instance: ResourceInstance) -> Drift | None:
    resource_type, observation = engine.type_of(instance), await Observer(engine).read(instance)
    if observation.error:
        return Drift(path, instance.type_name, "unreadable", observation.error)
    if observation.instance is None:
        return Drift(path, instance.type_name, "deleted", "it no longer exists")
    if instance.external:
        return None
    if reason := HealthChecks.of(resource_type).broken(observation.instance):
        return Drift(path, instance.type_name, "broken", engine.redactor.scrub(reason))
    if not (live := resource_type.live_properties(observation.instance)):
        return None

    actual = {**instance.properties, **live}
    shown = [unpin(resource_type.properties, side, instance.pins) for side in (instance.properties, actual)]
    differences = []
    for key in sorted(live):
        declared, found = (shown_as_stored(instance, key, shown[0].get(key), side.get(key)) for side in shown)
        found = engine.redactor.scrub_data(found)  # Someone may have copied a secret there.
        in_place = resource_type.effect(key, actual, instance.properties) in (Effect.UPDATE, Effect.REBUILD)
        differences.append(Deviation(key, declared, found, in_place))
    return Drift(
        path, instance.type_name, "changed", f"{', '.join(sorted(live))} changed", tuple(differences)
    )
