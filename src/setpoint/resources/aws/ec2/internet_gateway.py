"""AWS::EC2::InternetGateway."""

from setpoint.model.resource_type import ResourceType
from setpoint.model.steps import Context
from setpoint.resources.aws.ec2.vpc import TAGS


class InternetGateway(ResourceType):
    """Stands for the cloud's one external network, and makes nothing."""

    name = "AWS::EC2::InternetGateway"
    local = True
    properties = {"Tags": TAGS}

    async def create(self, context: Context) -> str:
        return context.physical_name
