"""Backups: the one that `deletion_policy: Snapshot` leaves behind, and restoring one onto a volume."""

from collections.abc import Sequence
from functools import partial

from setpoint.model.cloud import Cloud
from setpoint.model.imported import HEAT_COPY
from setpoint.model.steps import Busy, Context, Failed, Watch
from setpoint.model.values import Json
from setpoint.resources.cinder import volumes
from setpoint.resources.rest_requests import segment
from setpoint.resources.rest_tokens import TOKEN_KEY

PART = "backup"


def _path_of(backup_id: str) -> str:
    return f"/backups/{segment(backup_id)}"


async def fetch(cloud: Cloud, backup_id: str) -> Json:
    answer = await cloud.volume.get_or_none(_path_of(backup_id))
    return answer and answer["backup"]


BACKUPS = Watch(fetch)


async def back_up(context: Context) -> None:
    async def send(token: str) -> str:
        body = {"volume_id": context.id, "name": context.physical_name, "description": token}
        return str((await context.cloud.volume.post("/backups", {"backup": body}))["backup"]["id"])

    async def delete(backup_id: str) -> None:
        await context.cloud.volume.delete(_path_of(backup_id))

    backup_id = await context.make(_part(context), send, partial(_find, context))
    if cause := await _why_not_made(context, backup_id):
        await context.unmake(_part(context), delete, partial(_find, context))
        raise Failed(f"The volume is kept, because its backup failed: {cause}")


async def capture(context: Context, token: str) -> str:
    """Back the volume up for a stack snapshot. Named by the token, the backup is found without it."""
    if found := await _named(context.cloud, token):
        backup_id = str(found[0]["id"])
    else:
        body = {"volume_id": context.id, "name": token, "description": context.physical_name, "force": True}
        backup_id = (await context.cloud.volume.post("/backups", {"backup": body}))["backup"]["id"]
    if cause := await _why_not_made(context, backup_id):
        raise Failed(f"The backup failed: {cause}")
    return backup_id


async def unusable(cloud: Cloud, backup_id: str) -> str | None:
    status = (await fetch(cloud, backup_id) or {"status": "gone"})["status"]
    return None if status in ("available", "restoring") else f"backup {backup_id} is {status}"


async def discard(cloud: Cloud, token: str) -> None:
    if token.startswith(HEAT_COPY):
        found = [await fetch(cloud, token.removeprefix(HEAT_COPY))]
    else:
        found = await _named(cloud, token)
    for backup in (each for each in found if each and each["status"] != "deleting"):
        if backup["status"] in ("creating", "restoring"):
            raise Busy(f"Backup {backup['id']} cannot be deleted while it is {backup['status']}")
        await cloud.volume.delete(_path_of(backup["id"]))


async def _named(cloud: Cloud, name: str) -> list[Json]:
    listed = await cloud.volume.listing("/backups/detail", "backups", {"name": name})
    return [each for each in listed if each["name"] == name and each["status"] != "deleting"]


async def _why_not_made(context: Context, backup_id: str) -> str | None:
    backup = await context.until(
        BACKUPS, backup_id, lambda backup: backup is None or backup["status"] != "creating", "the backup"
    )
    if backup and backup["status"] in ("available", "restoring"):
        return None
    return str(backup.get("fail_reason") or backup["status"]) if backup else "it was deleted"


def outdate(context: Context) -> None:
    """The volume is back in use, so a backup that was made for its deletion no longer stands for it."""
    if _part(context) in context.parts:
        context.save(outdated_backups=context.data.get("outdated_backups", 0) + 1)


def _part(context: Context) -> str:
    return f"{PART}{context.data.get('outdated_backups', 0)}"


async def _find(context: Context, token: str) -> Sequence[str]:
    listed = await context.cloud.volume.listing("/backups/detail", "backups", {"volume_id": context.id})
    return [backup["id"] for backup in listed if backup.get("description") == token]


async def restore(context: Context, backup_id: str) -> Json:
    """Overwrite the volume, which must be detached."""
    await context.cloud.volume.post(f"{_path_of(backup_id)}/restore", {"restore": {"volume_id": context.id}})
    volume = await volumes.settled(context, context.id, "the backup to be restored")
    if volume["status"] != "available":
        raise await volumes.failure(context.cloud, volume, "The backup was not restored")
    context.save(restored=backup_id)
    if not volume["metadata"].get(TOKEN_KEY, "").endswith(context.id):
        volume["metadata"] |= await volumes.mark(context)  # Its metadata is now the backup's.
    return volume
