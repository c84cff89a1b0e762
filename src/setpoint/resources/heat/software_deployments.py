"""OS::Heat::SoftwareDeployments."""

from collections.abc import Callable

from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Properties
from setpoint.resources.heat.software_deployment_group import SoftwareDeploymentGroup


class SoftwareDeployments(SoftwareDeploymentGroup):
    """The old name of OS::Heat::SoftwareDeploymentGroup. Going over to that one replaces nothing."""

    name = "OS::Heat::SoftwareDeployments"
    status = "hidden"

    def variant(self, properties: Callable[[], Properties], region: str) -> ResourceType:
        return SoftwareDeploymentGroup()
