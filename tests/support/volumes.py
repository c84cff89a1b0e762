"""Volumes and attachments under either of their names, and looks at them behind the stack's back."""

import contextlib
import uuid

from setpoint.cloud.connect import connect
from tests.support.lab import lab_config
from tests.support.servers import ref, resource, server

VM = server(networks=[{"allocate_network": "none"}])


def volume(family="OS", **properties):
    if family == "OS":
        return resource("Cinder::Volume", **{"size": 1} | properties)
    return {"type": "AWS::EC2::Volume", "properties": {"AvailabilityZone": "nova", "Size": 1} | properties}


def attachment(family="OS", server="vm", volume="disk", device="/dev/vdc"):
    ends = (ref(server), ref(volume), device)
    if family == "OS":
        kind, keys = "OS::Cinder", ("instance_uuid", "volume_id", "mountpoint")
    else:
        kind, keys = "AWS::EC2", ("InstanceId", "VolumeId", "Device")
    return {"type": f"{kind}::VolumeAttachment", "properties": dict(zip(keys, ends, strict=True))}


def attached(**properties):
    return {"vm": VM, "disk": volume(**properties), "link": attachment()}


async def live(rig, name="disk"):
    """Without the stack's mark, which stays in its metadata."""
    found = (await rig.request("volume", "get", f"/volumes/{rig.ids()[name]}"))["volume"]
    for key in ("setpoint_token", "setpoint_stack"):
        found["metadata"].pop(key, None)
    return found


async def whereabouts(rig, name="disk"):
    """Its status, and the letter of its device on each server, by the server's name."""
    found, names = await live(rig, name), {id: name for name, id in rig.ids().items()}
    return found["status"], {names.get(one["server_id"]): one["device"][-1] for one in found["attachments"]}


@contextlib.asynccontextmanager
async def volume_type(rig):
    """The name of a new type. The stack is destroyed at the end, since a type in use cannot be deleted."""
    config = rig.sandbox.cloud_config("admin") if rig.sandbox else lab_config("admin")
    async with connect(config=config) as admin:
        body = {"volume_type": {"name": f"setpoint-test-{uuid.uuid4().hex[:8]}"}}
        made = (await admin.volume.post("/types", body))["volume_type"]
        try:
            yield made["name"]
        finally:
            await rig.destroy()
            await admin.volume.delete(f"/types/{made['id']}")
