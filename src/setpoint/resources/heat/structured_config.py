"""OS::Heat::StructuredConfig."""

from setpoint.model.schema import Property
from setpoint.resources.heat.software_config import SoftwareConfig


class StructuredConfig(SoftwareConfig):
    """A software config whose content is a map rather than text."""

    name = "OS::Heat::StructuredConfig"
    properties = {
        **SoftwareConfig.properties,
        "config": Property("map", "The content as a map, in which `{get_input: NAME}` stands for an input."),
    }
