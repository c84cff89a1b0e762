"""OS::Heat::InstanceGroup."""

from setpoint.model.groups import Member
from setpoint.model.schema import Property
from setpoint.model.values import Properties, Value, reveal
from setpoint.resources.heat.launched_group import POLICY, SHARED, LaunchedGroup
from setpoint.resources.heat.members import MAX_MEMBERS


class InstanceGroup(LaunchedGroup):
    """A number of instances of a launch configuration. As in Heat, `AvailabilityZones` means nothing."""

    name = "OS::Heat::InstanceGroup"
    properties = {
        **SHARED,
        "LaunchConfigurationName": Property(
            "string",
            "A reference to the launch configuration, in this stack, for new instances.",
            required=True,
            updatable=True,
        ),
        "Size": Property("integer", "How many instances to run.", required=True, updatable=True),
    }
    update_policy = {"RollingUpdate": POLICY}

    def bounds(self, properties: Properties) -> tuple[Value, Value, Value]:
        return 0, MAX_MEMBERS + 1, properties["Size"]

    def sample(self, properties: Properties) -> tuple[Member | None, int]:
        size = reveal(properties["Size"])
        return None, max(0, size) if isinstance(size, int) else 0
