"""What the types share in judging a change of properties."""

from setpoint.model.resource_type import Effect, ResourceType
from setpoint.model.values import Properties


def refused_unless_replaced(kind: ResourceType, before: Properties, after: Properties) -> Effect:
    """For a change that only a new object can have: it comes along if another property replaces this one."""
    changed = (key for key in after if before.get(key) != after[key])
    replaced = any(ResourceType.effect(kind, key, before, after) is Effect.REPLACE for key in changed)
    return Effect.REPLACE if replaced else Effect.REFUSE
