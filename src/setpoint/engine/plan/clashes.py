"""Whether two objects cannot exist side by side, so that one has to be deleted before the other is made."""

from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Properties, Unknown, Value, is_known


def clashes(kind: ResourceType, old: ResourceInstance, properties: Properties) -> bool:
    """Whether an object with these properties cannot exist beside `old`."""
    return old.kind == kind.name and kind.delete_first(old, _with_new_ids(dict(properties)))


def can_tell_clashes(properties: Properties) -> bool:
    """Whether all is known but the ids of new objects. A type takes any other unknown value for a clash."""
    return is_known(_with_new_ids(dict(properties)))


def _with_new_ids(value: Value) -> Value:
    """Replace the unknown id of each object that is yet to be made with text that equals no existing id."""
    if isinstance(value, dict):
        return {key: _with_new_ids(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_new_ids(item) for item in value]
    is_new_id = isinstance(value, Unknown) and value.path and not value.attribute and not value.derivation
    return f"the new id of {value.path}" if is_new_id else value
