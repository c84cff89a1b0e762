"""Templates and looks at the cloud for the tests of what may be destroyed."""

from tests.support.samples import ref, volume
from tests.support.servers import server

RETAIN, SNAPSHOT = {"deletion_policy": "Retain"}, {"deletion_policy": "Snapshot"}


def failing(*after):
    """A server that fails to boot, once these resources are done."""
    return server(metadata={"lab:fail": "spawn"}) | {"depends_on": list(after)}


def booting_from(source, delete=True, **properties):
    device = {"volume_id": ref(source) if source in ("boot", "root") else source}
    return server(
        image=None, block_device_mapping_v2=[device | {"delete_on_termination": delete}], **properties
    )


def boot_volume():
    return volume(image="cirros")


def changes(plan, path):
    return [change for change in plan.changes if change.resource == path]


def change(plan, path):
    [only] = changes(plan, path)
    return only


async def ids_of(rig, kind):
    return set((await rig.inventory())[kind])


async def hand_made_volume(rig, **fields):
    made = (await rig.request("volume", "post", "/volumes", {"volume": {"size": 1, **fields}}))["volume"][
        "id"
    ]
    await until_volume(rig, made, "available")
    return made


async def until_volume(rig, volume_id, status):
    async def now():
        return (await rig.request("volume", "get", f"/volumes/{volume_id}"))["volume"]["status"]

    await rig.eventually(now, status)


async def attach_by_hand(rig, server_id, volume_id):
    """So that Nova would delete it with the server."""
    body = {"volumeAttachment": {"volumeId": volume_id, "delete_on_termination": True}}
    await rig.request("compute", "post", f"/servers/{server_id}/os-volume_attachments", body, version="2.79")
    await until_volume(rig, volume_id, "in-use")
