"""AWS::AutoScaling::LaunchConfiguration."""

from collections.abc import Iterable

from setpoint.model.capabilities import ChangeRules
from setpoint.model.resource_type import Objection, ResourceType
from setpoint.model.schema import Property
from setpoint.model.steps import Context, State
from setpoint.model.values import Properties, Value, same
from setpoint.resources.aws.ec2 import launching


class LaunchConfiguration(ResourceType, ChangeRules):
    """What a group makes its instances from. Any change, even of its metadata section, makes a new one."""

    name = "AWS::AutoScaling::LaunchConfiguration"
    local = True
    properties = {
        **launching.SHARED,
        "ImageId": Property("string", "The image that instances boot.", refers_to="glance.image"),
        "InstanceType": Property("string", "The flavor of the instances.", refers_to="nova.flavor"),
        "InstanceId": Property(
            "string",
            "A server that supplies the image, flavor, key and security groups not given here.",
            refers_to="nova.server",
        ),
    }

    def check(self, properties: Properties) -> Iterable[Objection]:
        yield from launching.check_devices(properties)
        if not properties["InstanceId"] and not (properties["ImageId"] and properties["InstanceType"]):
            yield Objection("Give InstanceId, or both ImageId and InstanceType")

    def requires_replacement(self, state: State, properties: Properties, metadata: Value) -> str | None:
        return None if same(state.metadata, metadata) else "its metadata section changes"

    async def create(self, context: Context) -> str:
        return context.physical_name
