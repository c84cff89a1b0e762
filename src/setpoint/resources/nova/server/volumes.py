"""Keeps a server from taking volumes with it that are still wanted, and from leaving useless ones."""

from collections.abc import Iterable, Mapping

from setpoint.model.steps import Busy, Context
from setpoint.model.values import Json
from setpoint.resources.cinder.volumes import VOLUMES, fetch, path_of, until_deleted
from setpoint.resources.nova import versions
from setpoint.resources.nova.refusals import passing_refusals
from setpoint.resources.nova.server import api, block_devices


async def can_protect(context: Context) -> bool:
    """Whether given volumes can be marked for deletion after the boot.

    Marked from the start, they would be deleted by a boot that fails.
    """
    doomed = block_devices.doomed_volumes(context.properties)
    return bool(doomed) and await context.cloud.compute.supports(versions.UPDATE_ATTACHMENT)


async def mark_doomed(context: Context, server: Json) -> Json:
    """Give `delete_on_termination` to the given volumes that are to have it, and return the server."""
    attached = block_devices.attached_volumes(server)
    doomed = block_devices.doomed_volumes(context.properties)
    unmarked = [volume_id for volume_id in doomed if attached.get(volume_id) is False]
    if not unmarked or not await can_protect(context):
        return server
    for volume_id in unmarked:
        await _mark(context, volume_id, True)
    return await api.current(context)


async def spare(context: Context, volume_ids: Iterable[str]) -> None:
    """Make sure that deleting the server deletes none of these, which have `delete_on_termination`."""
    for volume_id in volume_ids:
        purpose = f"Sparing volume {volume_id}, which has delete_on_termination,"
        await versions.require(context.cloud.compute, versions.UPDATE_ATTACHMENT, purpose)
        context.save(spared=sorted({*context.data.get("spared", ()), volume_id}))
        with passing_refusals():
            await _mark(context, volume_id, False)


async def unspare(context: Context) -> None:
    for volume_id in context.data.get("spared", ()):
        await _mark(context, volume_id, True)
    context.save(spared=None)


def note_unused(context: Context, server: Mapping[str, Json]) -> None:
    """Remember the volumes that Nova made for a boot that failed. It would leave them behind."""
    if not block_devices.new_volumes(context.properties):
        return
    if api.never_ran(server):
        known = {*context.data.get("unused_volumes", ()), *block_devices.attached_volumes(server)}
        keep = {*block_devices.given_volumes(context.properties), *context.data.get("wanted_volumes", ())}
        context.save(unused_volumes=sorted(known - keep))
    else:
        context.save(unused_volumes=None)


async def clear_up(context: Context) -> None:
    """After the server is gone: wait until its given volumes are free, and delete the unused ones."""
    for volume_id in block_devices.given_volumes(context.properties):
        await context.until(VOLUMES, volume_id, _not_detaching, "detaching a volume")
    for volume_id in context.data.get("unused_volumes", ()):
        volume = await fetch(context.cloud, volume_id)
        if volume is None or any(one["server_id"] != context.id for one in volume["attachments"]):
            continue
        if volume["status"] in ("available", "error"):
            await context.cloud.volume.delete(path_of(volume_id))
        elif volume["status"] != "deleting":
            raise Busy(f"Volume {volume_id}, made for a boot that failed, is {volume['status']}")
        await until_deleted(context, volume_id, "deleting the volume of a boot that failed")


async def _mark(context: Context, volume_id: str, delete: bool) -> None:
    await context.cloud.compute.put(
        api.path(context.id, "os-volume_attachments", volume_id),
        {"volumeAttachment": {"volumeId": volume_id, "delete_on_termination": delete}},
        version=versions.UPDATE_ATTACHMENT,
    )


def _not_detaching(volume: Json) -> bool:
    return volume is None or volume["status"] != "detaching"
