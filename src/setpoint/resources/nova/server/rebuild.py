"""Giving a server a new image or new user data, which wipes its root disk.

Nova shows neither the user data nor the image of a root volume, so `data["built_from"]` has them.
"""

import hashlib

from setpoint.model.steps import Context, Failed, Update
from setpoint.model.values import Json, Properties
from setpoint.resources.cinder import volumes
from setpoint.resources.nova import versions
from setpoint.resources.nova.server import api, block_devices, guest


async def finish_pending(context: Context, server: Json) -> Json:
    """Learn whether an earlier try's request arrived, so that the disk is not wiped twice."""
    if sent := context.data.get("rebuilding"):
        if await _last_rebuild(context) != sent["after_request"]:
            server = await _await_outcome(context, sent["built_from"])
        context.save(rebuilding=None)
    return server


async def rebuild(context: Context, server: Json, update: Update) -> Json:
    properties, wanted = context.properties, _sources(context.properties)
    built_from = context.data.get("built_from") or _sources(update.before)
    image = (server["image"] or {}).get("id") or built_from["image"]
    new_image = "image" in update.keys and (update.restoring or wanted["image"] not in (None, image))
    new_user_data = (
        "user_data" in update.keys
        and properties["user_data_update_policy"] == "REBUILD"
        and wanted["user_data"] != built_from["user_data"]
    )
    if not new_image and not new_user_data:
        return server

    version = versions.READ
    body = {"imageRef": wanted["image"] if new_image else image or await _image_of_root(context, server)}
    if properties["image_update_policy"] == "REBUILD_PRESERVE_EPHEMERAL":
        body["preserve_ephemeral"] = True
    if properties["admin_pass"]:
        body["adminPass"] = properties["admin_pass"]
    if new_user_data:
        version = versions.REBUILD_USER_DATA
        body["user_data"] = await guest.user_data(context)
    if new_image and not server["image"]:
        version = versions.REIMAGE_VOLUME
    if properties["personality"] and version == versions.READ:
        body["personality"] = guest.personality(properties["personality"])

    outcome = {"image": body["imageRef"], "user_data": (wanted if new_user_data else built_from)["user_data"]}
    context.save(rebuilding={"after_request": await _last_rebuild(context), "built_from": outcome})
    await api.act(context, "rebuild", body, version)
    return await _await_outcome(context, outcome)


async def _await_outcome(context: Context, built_from: Json) -> Json:
    server = await api.until_idle(context, "rebuilding")
    last = await _last_rebuild(context)
    context.save(rebuilding=None)
    if api.status(server) == "ERROR":
        raise Failed(f"The rebuild failed: {api.fault(server)}")
    if last and last["message"]:
        raise Failed(f"Nova could not rebuild the server (request id {last['request_id']})")
    context.save(built_from=built_from, password_set=digest(context.properties["admin_pass"]))
    return server


def digest(text: str | None) -> str:
    return hashlib.sha256((text or "").encode()).hexdigest()


def _sources(properties: Properties) -> dict[str, Json]:
    return {"image": properties["image"] or None, "user_data": digest(properties["user_data"])}


async def _last_rebuild(context: Context) -> Json:
    for action in await api.history(context.cloud, context.id):
        if action["action"] == "rebuild":
            return {"request_id": action["request_id"], "message": action["message"]}
    return None


async def _image_of_root(context: Context, server: Json) -> str:
    """Nova wants to be told the image that the root volume was made from."""
    for volume_id in block_devices.attached_volumes(server):
        volume = await volumes.fetch(context.cloud, volume_id) or {}
        if image := volume.get("volume_image_metadata", {}).get("image_id"):
            return str(image)
    raise Failed("The server cannot be rebuilt: its root volume was not made from an image")
