"""Changing a volume in place. Each change looks at the volume first, so any of them can be repeated."""

from collections.abc import Collection, Sequence

from setpoint.model.cloud import CloudError, NoAnswer
from setpoint.model.steps import Blocked, Busy, Context, Failed, NeedsReplacement
from setpoint.model.values import Json
from setpoint.resources.cinder import backups, links, volumes
from setpoint.resources.cinder.links import Link
from setpoint.resources.cinder.settings import Settings, is_read_only
from setpoint.resources.cinder.volumes import path_of, settled

EXTEND_IN_USE = "3.42"
# Cinder shows these among the metadata, but keeps them elsewhere.
SHOWN_AS_METADATA = ("readonly", "attached_mode")


async def apply(
    context: Context,
    wanted: Settings,
    earlier: Sequence[Settings],
    fields: Collection[str],
    *,
    restoring: bool,
) -> Json:
    """Bring these fields to what is wanted. `earlier` starts with what was last applied in full."""
    volume = await settled(context, context.id, "the volume to be ready for a change")
    if volume["status"] == "error_restoring":
        if restoring:
            raise NeedsReplacement("Cinder does not overwrite a volume again once that has failed")
        raise Failed(
            "A backup was written to the volume only in part. Restore the stack's snapshot again, "
            "replace the volume, or have an administrator reset its error_restoring status"
        )
    if "volume_type" in fields and wanted.volume_type:
        volume = await _retype(context, volume, wanted.volume_type)
    try:
        volume = await _change_storage(
            context,
            volume,
            wanted,
            () if restoring else (earlier[0].backup_id, context.data.get("restored")),
            fields,
        )
    except (Failed, CloudError) as error:
        if not isinstance(error, NoAnswer):
            await _reattach(context)
        raise
    if await _reattach(context):
        volume = await settled(context, context.id, "the volume to attach")
    # A restore brings back the backup's name and metadata.
    if {"name", "description", "backup_id"} & set(fields):
        volume = await rename(
            context, volume, wanted, {*fields, *(["name"] if "backup_id" in fields else [])}
        )
    if {"metadata", "backup_id"} & set(fields):
        volume = await set_metadata(
            context, volume, wanted, {key for each in earlier for key in each.metadata}
        )
    return volume


async def rename(context: Context, volume: Json, wanted: Settings, fields: Collection[str]) -> Json:
    change = {key: text for key, text in wanted.renaming(volume).items() if key in fields}
    if change:
        await context.cloud.volume.put(path_of(context.id), {"volume": change})
    return {**volume, **change}


async def set_metadata(context: Context, volume: Json, wanted: Settings, ours: Collection[str]) -> Json:
    metadata = {key: value for key, value in volume["metadata"].items() if key not in ours}
    metadata.update(wanted.metadata)
    if metadata != volume["metadata"]:
        own = {key: value for key, value in metadata.items() if key not in SHOWN_AS_METADATA}
        body = {"metadata": {**own, **wanted.metadata}}
        await context.cloud.volume.put(f"{path_of(context.id)}/metadata", body)
    return {**volume, "metadata": metadata}


async def set_read_only(context: Context, volume: Json, flag: bool) -> Json:
    await _act(context, "os-update_readonly_flag", {"readonly": flag})
    return {**volume, "metadata": {**volume["metadata"], "readonly": str(flag)}}


async def _change_storage(
    context: Context, volume: Json, wanted: Settings, written: Collection[str | None], fields: Collection[str]
) -> Json:
    """The changes that may need the volume detached. `written` has the backups not to be restored again."""
    if "size" in fields and wanted.size and not wanted.fits(volume):
        volume = await _extend(context, volume, wanted.size)
    if wanted.backup_id and wanted.backup_id not in written:
        try:
            await _detach(context, volume)
        except CloudError as error:
            if "root device" not in error.message:
                raise
            context.save(detached=None)
            raise NeedsReplacement("A server's root volume cannot be detached to be overwritten") from None
        volume = await backups.restore(context, wanted.backup_id)
    if "read_only" in fields and is_read_only(volume) != bool(wanted.read_only):
        volume = await set_read_only(context, await _detach(context, volume), bool(wanted.read_only))
    return volume


async def _extend(context: Context, volume: Json, size: int) -> Json:
    if volume["size"] > size:
        raise Failed(f"The volume has grown to {volume['size']} GB and cannot shrink: ask for that size")
    online = volume["status"] == "in-use" and await context.cloud.volume.supports(EXTEND_IN_USE)
    if not online:
        await _detach(context, volume)
    await _act(context, "os-extend", {"new_size": size}, EXTEND_IN_USE if online else None)
    volume = await settled(context, context.id, "the volume to grow")
    if volume["size"] < size:
        raise await volumes.failure(context.cloud, volume, f"The volume stays at {volume['size']} GB")
    return volume


async def _retype(context: Context, volume: Json, type_id: str) -> Json:
    was = volume["volume_type"]
    # A volume shows only the name of its type.
    if was != (await context.cloud.volume.get(f"/types/{type_id}"))["volume_type"]["name"]:
        await _act(context, "os-retype", {"new_type": type_id, "migration_policy": "never"})
        volume = await settled(context, context.id, "the volume to change type")
        if volume["volume_type"] == was:
            problem = f"The volume keeps the type {was}, perhaps because the new one needs it migrated"
            raise await volumes.failure(context.cloud, volume, problem)
    context.save(volume_type=volume["volume_type"])
    return volume


async def _act(context: Context, action: str, arguments: Json, version: str | None = None) -> None:
    try:
        await context.cloud.volume.post(f"{path_of(context.id)}/action", {action: arguments}, version=version)
    except CloudError as error:
        if error.status == 413:
            raise Blocked(str(error)) from error
        volume = await volumes.fetch(context.cloud, context.id) if error.status == 400 else None
        if volume and volume["status"] in volumes.WORKING | volumes.LINKING:
            raise Busy(f"The volume is {volume['status']}: {error}") from error
        raise


async def _detach(context: Context, volume: Json) -> Json:
    """Detach the volume from its servers. They are stored first, so that it returns even after a kill."""
    if volume["status"].startswith("error"):
        raise Failed(
            f"The volume cannot be changed until an administrator resets its {volume['status']} status"
        )
    attached = {**context.data.get("detached", {}), **volumes.attached_servers(volume)}
    if attached:
        context.save(detached=attached)
    for server_id in attached:
        link = Link(server_id, context.id)
        if server_id in volumes.attached_servers(volume) or await links.fetch(context.cloud, link):
            await links.detach(context, link)
    return volume


async def _reattach(context: Context) -> bool:
    detached = context.data.get("detached", {})
    for server_id, device in detached.items():
        link = Link(server_id, context.id, device)
        volume = await volumes.fetch(context.cloud, context.id)
        if volume and volume["status"] == "detaching":
            await links.detach(context, link)
        if await context.cloud.compute.get_or_none(link.server_path):
            await links.attach(context, link)
    context.save(detached=None)
    return bool(detached)
