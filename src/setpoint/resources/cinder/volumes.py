"""Reading volumes, waiting for them, and saying what is wrong with one."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.marks import mark_in
from setpoint.model.steps import Blocked, Busy, Context, Failed, Watch
from setpoint.model.values import Json
from setpoint.resources.rest_requests import segment
from setpoint.resources.rest_tokens import TOKEN_KEY

MARK_KEY = "setpoint_stack"

# Cinder leaves these statuses by itself.
WORKING = frozenset(
    {"creating", "downloading", "uploading", "extending", "retyping", "reverting"}
    | {"backing-up", "restoring-backup"}
)
# It leaves these when Nova says so, which may be never.
LINKING = frozenset({"reserved", "attaching", "detaching"})


def path_of(volume_id: str) -> str:
    return f"/volumes/{segment(volume_id)}"


async def fetch(cloud: Cloud, volume_id: str) -> Json:
    answer = await cloud.volume.get_or_none(path_of(volume_id))
    return answer and answer["volume"]


async def _fetch_many(cloud: Cloud, volume_ids: Sequence[str]) -> Mapping[str, Json]:
    """Only an administrator may list by id, so it reads the volumes that changed last, a few for each id."""
    wanted, query = set(volume_ids), {"sort": "updated_at:desc"}
    listed = await cloud.volume.listing("/volumes/detail", "volumes", query, most=4 * len(wanted))
    return {volume["id"]: volume for volume in listed if volume["id"] in wanted}


VOLUMES = Watch(fetch, _fetch_many)


async def settled(context: Context, volume_id: str, reason: str) -> Json:
    """The volume, once Cinder has stopped working on it."""
    volume = await context.until(
        VOLUMES, volume_id, lambda volume: volume is None or volume["status"] not in WORKING, reason
    )
    if volume is None:
        raise Failed(f"Volume {volume_id} does not exist")
    return volume


def own_metadata(token: str) -> dict[str, str]:
    stack = mark_in(token)
    return {TOKEN_KEY: token, MARK_KEY: stack} if stack else {TOKEN_KEY: token}


async def mark(context: Context) -> Json:
    """Backups copy metadata, and without the id a copy of the token would pass for this volume."""
    metadata = own_metadata(f"{context.token} {context.id}")
    await context.cloud.volume.post(f"{path_of(context.id)}/metadata", {"metadata": metadata})
    return metadata


async def until_deleted(context: Context, volume_id: str, reason: str) -> None:
    """Wait for the end of a deletion that Cinder has accepted."""
    volume = await context.until(
        VOLUMES, volume_id, lambda volume: volume is None or volume["status"] != "deleting", reason
    )
    if volume and volume["status"] == "error_deleting":
        raise await failure(context.cloud, volume, f"Volume {volume_id} was not deleted")
    if volume:
        # Cinder silently makes it available again if the storage still has a clone or a reader of it.
        raise Busy(f"Volume {volume_id} was not deleted, because its storage is busy")


def without_token(volume: Json) -> dict[str, Json]:
    metadata = {
        key: value
        for key, value in (volume.get("metadata") or {}).items()
        if key not in (TOKEN_KEY, MARK_KEY)
    }
    return {**volume, "metadata": metadata}


def attached_servers(volume: Json) -> dict[str, Json]:
    """The device on each server that the volume is attached to."""
    attachments = volume["attachments"] if volume else []
    return {each["server_id"]: each.get("device") for each in attachments if each.get("server_id")}


async def in_use(cloud: Cloud, volume: Json) -> Blocked:
    names = [await server_label(cloud, server_id) for server_id in attached_servers(volume)]
    return Blocked(f"Volume in use: {volume['id']} is attached to {', '.join(names) or 'a host'}")


async def server_label(cloud: Cloud, server_id: str) -> str:
    with suppress(CloudError):
        answer = await cloud.compute.get(f"/servers/{segment(server_id)}")
        return f"server {answer['server']['name']} ({server_id})"
    return f"server {server_id}"


async def failure(cloud: Cloud, volume: Json, what: str) -> Failed:
    """Cinder gives the cause of a failure only in its list of messages."""
    text = f"{what}: its status is {volume['status']}"
    with suppress(CloudError):
        query = {"resource_uuid": volume["id"]}
        if messages := await cloud.volume.listing("/messages", "messages", query, version="3.5"):
            text += (
                f". Cinder last said: {max(messages, key=lambda each: each['created_at'])['user_message']}"
            )
    return Failed(text)
