"""AWS::AutoScaling::AutoScalingGroup."""

from collections.abc import Iterable

from setpoint.model.groups import Member
from setpoint.model.resource_type import Objection
from setpoint.model.schema import AllowedValues, Property
from setpoint.model.values import Properties, reveal
from setpoint.resources.heat.launched_group import POLICY, SHARED, LaunchedGroup
from setpoint.resources.heat.scaling_group import ScalingGroup


class AutoScalingGroup(LaunchedGroup, ScalingGroup):
    """Instances whose number scaling policies change. As in Heat, `AvailabilityZones` means nothing."""

    name = "AWS::AutoScaling::AutoScalingGroup"
    properties = {
        **SHARED,
        "LaunchConfigurationName": Property("string", updatable=True),
        "InstanceId": Property("string", refers_to="nova.server"),
        "MaxSize": Property("integer", required=True, updatable=True),
        "MinSize": Property("integer", required=True, updatable=True),
        "Cooldown": Property("integer", updatable=True),
        "DesiredCapacity": Property("integer", updatable=True),
        "HealthCheckGracePeriod": Property("integer", implemented=False),
        "HealthCheckType": Property("string", implemented=False, constraints=[AllowedValues(["EC2", "ELB"])]),
        "VPCZoneIdentifier": Property("list", items=Property("string")),
    }
    update_policy = {"AutoScalingRollingUpdate": POLICY}
    size_keys = ("MinSize", "MaxSize", "DesiredCapacity")
    cooldown_key = "Cooldown"
    tag_keys = ("metering.AutoScalingGroupName",)

    def check(self, properties: Properties) -> Iterable[Objection]:
        yield from super().check(properties)
        subnets = reveal(properties["VPCZoneIdentifier"])
        if isinstance(subnets, list) and len(subnets) > 1:
            yield Objection("VPCZoneIdentifier takes one subnet", ("VPCZoneIdentifier",))
        if bool(reveal(properties["InstanceId"])) == bool(reveal(properties["LaunchConfigurationName"])):
            yield Objection("Give exactly one of InstanceId and LaunchConfigurationName")

    def sample(self, properties: Properties) -> tuple[Member | None, int]:
        return None, self.least_members(properties)
