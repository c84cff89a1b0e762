"""What a template declares inside its nested stacks, as far as that can be told before anything exists."""

from setpoint.engine.plan.graph import NothingKnown
from setpoint.model.definitions import ResourceDefinition, StackDefinition, StackIdentity
from setpoint.model.groups import Member
from setpoint.model.inclusions import StackType
from setpoint.model.values import Properties, Unknown

_ANY_STACK = StackIdentity(Unknown("", "stack name"), Unknown("", "stack id"), "")


def inner_definition(
    definition: StackDefinition,
    resource: ResourceDefinition,
    properties: Properties,
    member: Member | None = None,
) -> StackDefinition | None:
    """The definition of a resource's nested stack; for a group, with only `member`. Raises `InvalidInput`."""
    if member:
        return definition.group(resource.name, [member], _ANY_STACK)
    if resource.type is None:
        return definition.nested(resource.name, properties, NothingKnown(""), _ANY_STACK)
    if isinstance(resource.type, StackType) and (inclusion := resource.type.inclusion(properties)):
        return definition.included(resource.name, inclusion, _ANY_STACK)
    return None
