"""OS::Cinder::VolumeAttachment."""

from collections.abc import Sequence

from setpoint.model.capture import Found, Project
from setpoint.model.schema import Property
from setpoint.resources.cinder import capturing
from setpoint.resources.cinder.base_attachment import BaseAttachment


class VolumeAttachment(BaseAttachment):
    """Attaches a volume to a server. A change detaches it and attaches it again."""

    name = "OS::Cinder::VolumeAttachment"
    properties = {
        "instance_uuid": Property(
            "string", "Which server gets the volume, by id.", required=True, updatable=True
        ),
        "volume_id": Property(
            "string", "The volume to attach.", required=True, updatable=True, refers_to="cinder.volume"
        ),
        "mountpoint": Property(
            "string", "The device path to ask for, which the hypervisor may not honour.", updatable=True
        ),
    }
    ends = ("instance_uuid", "volume_id", "mountpoint")

    async def describe(self, project: Project) -> Sequence[Found]:
        return await capturing.describe_attachments(project)
