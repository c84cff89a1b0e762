"""The parameters that every stack has without declaring them."""

from urllib.parse import quote

from setpoint.model.definitions import StackIdentity
from setpoint.model.values import Value, is_known
from setpoint.template.values import (
    derive,
)

HOT_PSEUDO = ("OS::stack_id", "OS::stack_name", "OS::project_id")
CFN_PSEUDO = ("AWS::StackId", "AWS::StackName", "AWS::Region")


def pseudo_parameter(name: str, identity: StackIdentity) -> Value:
    if name == "AWS::StackId":
        parts = [identity.project_id, identity.name, identity.id]
        if not is_known(parts):
            return derive(name, parts, "string")
        return "arn:openstack:heat::{}:stacks/{}/{}".format(*(quote(part, safe="") for part in parts))
    return {
        "OS::stack_id": identity.id,
        "OS::stack_name": identity.name,
        "OS::project_id": identity.project_id,
        "AWS::StackName": identity.name,
        "AWS::Region": "ap-southeast-1",  # Heat's answer on every cloud
    }[name]
