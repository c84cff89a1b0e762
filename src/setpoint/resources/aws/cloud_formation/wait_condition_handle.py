"""AWS::CloudFormation::WaitConditionHandle."""

from setpoint.model.steps import State
from setpoint.model.values import Secret, Value
from setpoint.resources.heat.handles import Fields, Handle
from setpoint.resources.heat.transports import credentials_of


class WaitConditionHandle(Handle):
    """Collects signals for a wait condition. Its reference is the signed URL that `cfn-signal` takes."""

    name = "AWS::CloudFormation::WaitConditionHandle"
    fields = Fields("Status", "Reason", "Data", "UniqueId")
    all_fields_required = True

    def reference(self, state: State) -> Value:
        return Secret(credentials_of(state).signed_url("waitcondition"))

    def attribute(self, state: State, name: str) -> Value:
        return None
