"""Pins the names in the properties of an object that was not made here to what it really uses."""

from setpoint.engine.plan.desired import DesiredState
from setpoint.engine.plan.pins import PropertyPath, pin
from setpoint.engine.plan.scope import Scope
from setpoint.model.cloud import UnresolvedName
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import Effect
from setpoint.model.values import Value


async def pin_names(
    scope: Scope, desired: DesiredState, instance: ResourceInstance
) -> dict[PropertyPath, str]:
    """Pin the names in the properties. Returns the place of each that no longer resolves, and why."""
    unresolved: dict[PropertyPath, str] = {}

    def resolve(kind: str, text: Value, at: PropertyPath) -> Value:
        found = (
            text
            if scope.observer.engine.tree.holders(text)
            else scope.observer.resolve_name(kind, text, anywhere=True)
        )
        if isinstance(found, UnresolvedName):
            unresolved[at] = str(found)
            return text
        return found

    instance.properties, instance.pins = await scope.observer.resolve(
        lambda: pin(desired.type.properties, desired.properties, {}, resolve)
    )
    return unresolved


def repin(
    desired: DesiredState, instance: ResourceInstance, unresolved: dict[PropertyPath, str]
) -> list[str]:
    """Pin names to the ids that the object really uses, so that an image uploaded again is not drift.

    Returns a caveat for each name that still means nothing.
    """
    kind, live = desired.type, desired.type.live_properties(instance)
    for key, schema in kind.properties.items():
        text, actual = desired.properties.get(key), live.get(key)
        if not (schema.refers_to and text and isinstance(text, str)):
            continue
        if (key,) in unresolved:
            actual = actual or instance.observed.get(f"{key.removesuffix('_id')}_id")
        elif text == instance.properties[key] or not actual:
            continue
        elif kind.effect(key, {**instance.properties, key: actual}, instance.properties) < Effect.REBUILD:
            continue  # That is drift, which `--converge` can undo at no cost.
        if actual and isinstance(actual, str):
            instance.pins[schema.refers_to][text] = actual
            unresolved.pop((key,), None)
    instance.properties, _ = pin(kind.properties, desired.properties, instance.pins, lambda _, text, __: text)
    return [f"is kept as it is, but could not be made again: {reason}" for reason in unresolved.values()]
