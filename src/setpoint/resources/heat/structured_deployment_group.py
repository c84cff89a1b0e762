"""OS::Heat::StructuredDeploymentGroup."""

from setpoint.resources.heat.software_deployment_group import SoftwareDeploymentGroup, for_many_servers
from setpoint.resources.heat.structured_deployment import StructuredDeployment


class StructuredDeploymentGroup(SoftwareDeploymentGroup):
    """The same structured deployment to each of `servers`, named by its key there."""

    name = "OS::Heat::StructuredDeploymentGroup"
    member_type = StructuredDeployment.name
    properties = for_many_servers(StructuredDeployment)
