"""AWS::EC2::VolumeAttachment."""

from setpoint.model.schema import AllowedPattern, Property
from setpoint.model.steps import State
from setpoint.model.values import Properties
from setpoint.resources.cinder.base_attachment import BaseAttachment


class VolumeAttachment(BaseAttachment):
    """Attaches a volume to a server. A change replaces the attachment."""

    name = "AWS::EC2::VolumeAttachment"
    alias_of = "OS::Cinder::VolumeAttachment"
    properties = {
        "InstanceId": Property(
            "string", "The server that gets the volume.", required=True, refers_to="nova.server"
        ),
        "VolumeId": Property("string", "The volume to attach.", required=True, refers_to="cinder.volume"),
        "Device": Property(
            "string",
            "The device path to ask for, which the hypervisor may not honour.",
            required=True,
            constraints=[AllowedPattern("/dev/vd[b-z]")],
        ),
    }
    ends = ("InstanceId", "VolumeId", "Device")

    def delete_first(self, old: State, properties: Properties) -> bool:
        """The successor usually needs the old one's volume or its device."""
        return True
