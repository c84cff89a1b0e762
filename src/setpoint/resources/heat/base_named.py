"""The base of the types that make nothing, and to which Heat gives no id."""

from setpoint.model.imported import HeatResource, ImportedState
from setpoint.model.resource_type import ResourceType
from setpoint.model.steps import Context, ReadContext, State
from setpoint.model.values import Value


class KnownByName(ResourceType):
    """A type with no id, for which `get_resource` gives the name under which the resource was made."""

    local = True

    def reference(self, state: State) -> Value:
        return state.data.get("name")

    async def inherit(self, context: ReadContext, heat: HeatResource) -> ImportedState:
        return ImportedState(data={"name": context.resource_name})

    async def create(self, context: Context) -> str:
        context.save(name=context.resource_name)
        return context.physical_name
