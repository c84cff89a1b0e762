"""OS::Magnum::BayModel"""

from collections.abc import Callable

from setpoint.model.capabilities import CustomSyntax
from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Properties
from setpoint.resources.magnum.cluster_template import ClusterTemplate


class BayModel(ClusterTemplate, CustomSyntax):
    """The old name of `OS::Magnum::ClusterTemplate`."""

    name = "OS::Magnum::BayModel"
    status = "hidden"

    def variant(self, properties: Callable[[], Properties], region: str) -> ResourceType:
        """So a change to the new name replaces nothing."""
        return ClusterTemplate()
