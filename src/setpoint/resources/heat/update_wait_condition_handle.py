"""OS::Heat::UpdateWaitConditionHandle."""

from setpoint.model.capabilities import ChangeRules
from setpoint.model.values import Properties
from setpoint.resources.aws.cloud_formation.wait_condition_handle import WaitConditionHandle


class UpdateWaitConditionHandle(WaitConditionHandle, ChangeRules):
    """A CloudFormation handle that every update replaces, so that its wait condition waits again."""

    name = "OS::Heat::UpdateWaitConditionHandle"

    def always_replaced(self, properties: Properties) -> str | None:
        return "it is made anew at every update"
