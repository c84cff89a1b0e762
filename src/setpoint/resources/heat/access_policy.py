"""OS::Heat::AccessPolicy."""

from collections.abc import Iterable

from setpoint.model.legacy import HeatResource, Legacy
from setpoint.model.resource_type import Objection, ResourceType, Sibling, Siblings
from setpoint.model.schema import Property
from setpoint.model.steps import Context, State
from setpoint.model.values import Value


class AccessPolicy(ResourceType):
    """Limits an AWS::IAM::User to the metadata of these resources."""

    name = "OS::Heat::AccessPolicy"
    local = True
    properties = {"AllowedResources": Property("list", required=True)}

    def check_among(self, me: Sibling, siblings: Siblings) -> Iterable[Objection]:
        allowed = me.properties["AllowedResources"]
        for index, name in enumerate(allowed) if isinstance(allowed, list) else ():
            if isinstance(name, str) and not siblings.named(name):
                yield Objection("The stack has no resource of this name", ("AllowedResources", index))

    def reference(self, state: State) -> Value:
        return state.data.get("name")

    async def inherit(self, context: Context, heat: HeatResource) -> Legacy:
        return Legacy(data={"name": context.resource_name})

    async def create(self, context: Context) -> str:
        context.save(name=context.resource_name)
        return context.physical_name
