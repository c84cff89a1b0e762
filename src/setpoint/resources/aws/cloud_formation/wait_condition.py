"""AWS::CloudFormation::WaitCondition."""

from setpoint.model.schema import Attribute, Property
from setpoint.resources.heat import wait_condition


class WaitCondition(wait_condition.WaitCondition):
    """Complete once its handle has had enough signals. It fails at the first failure, or at its timeout."""

    name = "AWS::CloudFormation::WaitCondition"
    properties = {
        "Handle": Property("string", required=True),
        "Timeout": Property("integer", required=True, constraints=[wait_condition.TIMEOUT]),
        "Count": wait_condition.COUNT,
    }
    attributes = {"Data": Attribute("string")}
    keys = ("Handle", "Timeout", "Count")
