"""AWS::AutoScaling::ScalingPolicy."""

from setpoint.model.resource_type import REFERENCE
from setpoint.model.schema import AllowedValues, Attribute, Property
from setpoint.model.steps import State
from setpoint.model.values import Secret, Value
from setpoint.resources.heat import scaling_policy


class ScalingPolicy(scaling_policy.ScalingPolicy):
    """Changes the size of a group at each signal. Its reference is the URL that takes the signals."""

    name = "AWS::AutoScaling::ScalingPolicy"
    kinds = {"ChangeInCapacity": "change", "ExactCapacity": "exact", "PercentChangeInCapacity": "percent"}
    properties = {
        "AutoScalingGroupName": Property("string", "A reference to the group to resize.", required=True),
        "AdjustmentType": Property(
            "string",
            "Whether `ScalingAdjustment` is a difference, the new size or a percentage.",
            required=True,
            updatable=True,
            constraints=[AllowedValues(list(kinds))],
        ),
        "ScalingAdjustment": Property(
            "integer",
            "The amount of each change; a negative one shrinks the group.",
            required=True,
            updatable=True,
        ),
        "MinAdjustmentStep": scaling_policy.LEAST_STEP,
        "Cooldown": Property(
            "integer",
            "Seconds after it scales during which the group ignores scaling signals.",
            updatable=True,
        ),
    }
    attributes = {
        "AlarmUrl": Attribute("string", "A signed URL, a POST to which scales the group.", secret=True)
    }
    url_attributes = frozenset({*attributes, REFERENCE})

    def reference(self, state: State) -> Value:
        return Secret(self.attribute(state, "AlarmUrl"))
