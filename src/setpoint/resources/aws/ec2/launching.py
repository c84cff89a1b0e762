"""What an instance and a launch configuration share."""

from collections.abc import Iterator

from setpoint.model.resource_type import Objection
from setpoint.model.schema import Property
from setpoint.model.values import Properties
from setpoint.resources.aws.ec2.volume import TAG

PAIRS = Property("list", items=Property("map", properties=TAG))
_EBS = {
    "DeleteOnTermination": Property(
        "boolean", "Whether the volume is deleted with the server.", default=True
    ),
    "Iops": Property("number", implemented=False),
    "SnapshotId": Property(
        "string",
        "The Cinder snapshot from which the volume is made, which must be given.",
        refers_to="cinder.snapshot",
    ),
    "VolumeSize": Property("string", "The volume's size, in whole GiB."),
    "VolumeType": Property("string", implemented=False),
}
_DEVICE = {
    "DeviceName": Property(
        "string", "The device name to ask for in the guest, such as `vdb`.", required=True
    ),
    "Ebs": Property("map", "The volume behind the device.", properties=_EBS),
    "NoDevice": Property("map", implemented=False),
    "VirtualName": Property("string", implemented=False),
}
SHARED = {
    "KeyName": Property(
        "string", "The key pair whose public key the guest is given.", refers_to="nova.keypair"
    ),
    "UserData": Property("string", "A script that the guest runs at first boot."),
    "SecurityGroups": Property("list", "The security groups that filter the server's traffic."),
    "KernelId": Property("string", implemented=False),
    "RamDiskId": Property("string", implemented=False),
    "BlockDeviceMappings": Property(
        "list", "Volumes that Nova makes from snapshots at boot.", items=Property("map", properties=_DEVICE)
    ),
    "NovaSchedulerHints": PAIRS.described("Hints for Nova's scheduler; a repeated key gives a list."),
}


def check_devices(properties: Properties) -> Iterator[Objection]:
    devices = properties["BlockDeviceMappings"]
    for index, device in enumerate(devices) if isinstance(devices, list) else ():
        ebs, at = (device["Ebs"] or {}) if isinstance(device, dict) else None, ("BlockDeviceMappings", index)
        if not isinstance(ebs, dict):
            continue
        if not ebs.get("SnapshotId"):
            yield Objection("A block device needs Ebs with a SnapshotId", at)
        if (
            isinstance(size := ebs.get("VolumeSize"), str)
            and size
            and not (size.isascii() and size.isdigit())
        ):
            yield Objection("VolumeSize must be a whole number of gigabytes", (*at, "Ebs", "VolumeSize"))
