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
        "LaunchConfigurationName": Property(
            "string",
            "A reference to the launch configuration, in this stack, for new instances.",
            updatable=True,
        ),
        "InstanceId": Property(
            "string",
            "A server whose image, flavor, key and security groups new instances copy.",
            refers_to="nova.server",
        ),
        "MaxSize": Property(
            "integer", "The size above which the group never grows.", required=True, updatable=True
        ),
        "MinSize": Property(
            "integer", "The size below which the group never shrinks.", required=True, updatable=True
        ),
        "Cooldown": Property(
            "integer",
            "Seconds after a change of the group during which scaling signals are ignored.",
            updatable=True,
        ),
        "DesiredCapacity": Property(
            "integer", "The size to start at, and to go to whenever this value changes.", updatable=True
        ),
        "HealthCheckGracePeriod": Property("integer", implemented=False),
        "HealthCheckType": Property("string", implemented=False, constraints=[AllowedValues(["EC2", "ELB"])]),
        "VPCZoneIdentifier": Property(
            "list", "A list of one subnet, on which the instances are put.", items=Property("string")
        ),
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
