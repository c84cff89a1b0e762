"""OS::Heat::None, a placeholder. Heat's retired types are placeholders too."""

import uuid

from setpoint.model.resource_type import Effect, ResourceType
from setpoint.model.steps import Context, State
from setpoint.model.values import Properties, Value
from setpoint.resources.heat_names import SUCCESSORS


class Placeholder(ResourceType):
    """Takes any properties and does nothing. Every attribute is null."""

    name = "OS::Heat::None"
    accepts_anything = True
    local = True

    def effect(self, key: str, before: Properties, after: Properties) -> Effect:
        return Effect.NONE

    def attribute(self, state: State, name: str) -> Value:
        return None

    async def create(self, context: Context) -> str:
        return str(uuid.uuid4())


def retired(type_name: str) -> type[Placeholder]:
    class Retired(Placeholder):
        """Heat has retired this type: it takes any properties and does nothing."""

        name = type_name
        status = "retired"
        successor = SUCCESSORS.get(type_name)

    return Retired
