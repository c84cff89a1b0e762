"""Keeps a server from taking volumes with it that are still wanted, and from leaving useless ones.

A given volume gets `delete_on_termination` only once the server has booted. Before compute 2.85 that cannot
be changed, so Nova is never told: `data["deferred_volumes"]` has those that are deleted from here instead.
"""

from collections.abc import Iterable, Mapping

from setpoint.model.cloud import CloudError, NotFound
from setpoint.model.steps import Busy, Context, Failed, State
from setpoint.model.values import Json
from setpoint.resources.cinder.volumes import VOLUMES, fetch, path_of, until_deleted
from setpoint.resources.nova import versions
from setpoint.resources.nova.refusals import passing_refusals
from setpoint.resources.nova.server import api, block_devices


async def mark_doomed(context: Context, server: Json) -> Json:
    """Give `delete_on_termination` to the given volumes that are to have it, and return the server."""
    attached = block_devices.attached_volumes(server)
    doomed = block_devices.doomed_volumes(context.properties)
    unmarked = [volume_id for volume_id in doomed if attached.get(volume_id) is False]
    if not unmarked:
        return server
    if not await context.cloud.compute.supports(versions.UPDATE_ATTACHMENT):
        context.save(deferred_volumes=unmarked, ending_volumes=None)
        return server
    for volume_id in unmarked:
        await _mark(context, volume_id, True)
    return await api.current(context)


def deferred(state: State, key: str = "deferred_volumes") -> list[str]:
    return [each for each in state.data.get(key, ()) if each not in state.data.get("spared", ())]


def ending(state: State) -> list[str]:
    """The deferred volumes that the server had when it was deleted from here. Any other may be in new use."""
    return deferred(state, "ending_volumes")


def marked(state: State, server: Mapping[str, Json]) -> dict[str, bool]:
    """Each attached volume's id, and whether it goes with the server, by Nova's hand or not."""
    later = deferred(state)
    return {each: flag or each in later for each, flag in block_devices.attached_volumes(server).items()}


async def spare(context: Context, volume_ids: Iterable[str]) -> None:
    """Make sure that deleting the server deletes none of these, which have `delete_on_termination`."""
    for volume_id in volume_ids:
        by_nova = volume_id not in context.data.get("deferred_volumes", ())
        if by_nova and not await context.cloud.compute.supports(versions.UPDATE_ATTACHMENT):
            raise Failed(f"Nova would delete volume {volume_id} with the server, and is too old to spare it")
        context.save(spared=sorted({*context.data.get("spared", ()), volume_id}))
        if by_nova:
            with passing_refusals():
                await _mark(context, volume_id, False)


async def unspare(context: Context) -> None:
    for volume_id in context.data.get("spared", ()):
        if volume_id not in context.data.get("deferred_volumes", ()):
            await _mark(context, volume_id, True)
    context.save(spared=None)


async def note_ending(context: Context) -> None:
    server = await api.fetch(context.cloud, context.id) if deferred(context) else None
    if server and api.task(server) != "deleting":
        attached = block_devices.attached_volumes(server)
        actions = len(await api.history(context.cloud, context.id))
        context.save(
            ending_volumes=[each for each in deferred(context) if each in attached], ending_after=actions
        )


async def _any_was_detached(context: Context) -> bool:
    """Whether somebody detached a volume before the server went, during an interrupted deletion."""
    try:
        actions = await api.history(context.cloud, context.id, versions.DELETED_ACTIONS)
    except NotFound:
        return True  # Its records have been archived, so nothing shows that nobody did.
    since = actions[: max(len(actions) - context.data.get("ending_after", 0), 0)]
    return any(each["action"] == "detach_volume" for each in since)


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
    """After the server is gone: wait until its given volumes are free, and delete those that are to go."""
    for volume_id in block_devices.given_volumes(context.properties):
        await context.until(VOLUMES, volume_id, _not_detaching, "detaching a volume")
    if ending(context) and await _any_was_detached(context):
        context.save(ending_volumes=None)
    for volume_id in ending(context):
        await _delete_deferred(context, volume_id)
    for volume_id in context.data.get("unused_volumes", ()):
        volume = await fetch(context.cloud, volume_id)
        if volume is None or any(one["server_id"] != context.id for one in volume["attachments"]):
            continue
        if volume["status"] in ("available", "error"):
            await context.cloud.volume.delete(path_of(volume_id))
        elif volume["status"] != "deleting":
            raise Busy(f"Volume {volume_id}, made for a boot that failed, is {volume['status']}")
        await until_deleted(context, volume_id, "deleting the volume of a boot that failed")


async def _delete_deferred(context: Context, volume_id: str) -> None:
    """Like Nova, leave a volume that Cinder will not delete: one with snapshots, or with another server."""
    try:
        await context.cloud.volume.delete(path_of(volume_id))
    except CloudError as error:
        if error.status != 400:
            raise
    await context.until(VOLUMES, volume_id, _not_deleting, "deleting a volume with the server")


async def _mark(context: Context, volume_id: str, delete: bool) -> None:
    await context.cloud.compute.put(
        api.path(context.id, "os-volume_attachments", volume_id),
        {"volumeAttachment": {"volumeId": volume_id, "delete_on_termination": delete}},
        version=versions.UPDATE_ATTACHMENT,
    )


def _not_detaching(volume: Json) -> bool:
    return volume is None or volume["status"] != "detaching"


def _not_deleting(volume: Json) -> bool:
    return volume is None or volume["status"] != "deleting"
