"""Resources that are stacks: nested templates and groups."""

from setpoint.model.definitions import ResourceDefinition
from setpoint.model.groups import GroupType
from setpoint.model.inclusions import StackType
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import ResourceType, TypeCatalog


class NestedTemplate(ResourceType):
    """The type of every nested template. They share one, so that moving a file replaces nothing."""

    name = "template"
    accepts_anything = True
    local = True


NESTED_TEMPLATE = NestedTemplate()
_CONTAINERS = (NestedTemplate, GroupType, StackType)


def is_container(resource_type: ResourceType) -> bool:
    return isinstance(resource_type, _CONTAINERS)


def declared_type(resource: ResourceDefinition) -> ResourceType:
    return resource.type or NESTED_TEMPLATE


def stored_type(instance: ResourceInstance, catalog: TypeCatalog) -> ResourceType:
    found = NESTED_TEMPLATE if instance.kind == NESTED_TEMPLATE.name else catalog.get(instance.kind)
    if found is None:
        raise SetpointError(f"{instance.name} is of type {instance.kind}, which is no longer installed.")
    return found
