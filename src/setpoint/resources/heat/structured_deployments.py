"""OS::Heat::StructuredDeployments."""

from collections.abc import Callable

from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Properties
from setpoint.resources.heat.structured_deployment_group import StructuredDeploymentGroup


class StructuredDeployments(StructuredDeploymentGroup):
    """The old name of OS::Heat::StructuredDeploymentGroup. Going over to that one replaces nothing."""

    name = "OS::Heat::StructuredDeployments"
    status = "hidden"

    def variant(self, properties: Callable[[], Properties], region: str) -> ResourceType:
        return StructuredDeploymentGroup()
