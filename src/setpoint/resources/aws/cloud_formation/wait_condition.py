"""AWS::CloudFormation::WaitCondition."""

from setpoint.model.schema import Attribute, Property
from setpoint.resources.heat import wait_condition


class WaitCondition(wait_condition.WaitCondition):
    """Complete once its handle has had enough signals. It fails at the first failure, or at its timeout."""

    name = "AWS::CloudFormation::WaitCondition"
    properties = {
        "Handle": Property("string", "A reference to the handle that collects the signals.", required=True),
        "Timeout": Property(
            "integer",
            "Seconds to wait for the signals before failing.",
            required=True,
            constraints=[wait_condition.TIMEOUT],
        ),
        "Count": wait_condition.COUNT,
    }
    attributes = {"Data": Attribute("string", "JSON text with each signal's data, by the signal's id.")}
    keys = ("Handle", "Timeout", "Count")
