"""Images of a server's disk, each marked with a token.

Nova copies an image's properties, the token among them, to every image of a server that was built from it. So
a stack snapshot's image, from which a restore rebuilds the server, has the token in its name too.
"""

from setpoint.model.cloud import Cloud
from setpoint.model.imported import HEAT_COPY
from setpoint.model.steps import Context, Failed, Watch
from setpoint.model.values import Json, Properties
from setpoint.resources.nova.server import api, block_devices
from setpoint.resources.rest_requests import segment
from setpoint.resources.rest_tokens import TOKEN_KEY


async def begin(context: Context, name: str, token: str) -> str:
    body = {"name": name, "metadata": {TOKEN_KEY: token}}
    return str((await api.act(context, "createImage", body))["image_id"])


async def find(cloud: Cloud, token: str) -> list[str]:
    return [image["id"] for image in await _marked(cloud, token)]


async def is_saved(context: Context, image_id: str) -> bool:
    """Waits for the upload to end."""
    image = await context.until(_IMAGE, image_id, _upload_ended, "saving an image of the server")
    return image is not None and image["status"] == "active"


async def delete(cloud: Cloud, image_id: str) -> None:
    await cloud.image.delete(_path(image_id))


async def capture(context: Context, token: str) -> Properties:
    if block_devices.new_volumes(context.properties):
        raise Failed(
            "The volumes that its block devices made could not be restored. "
            "Declare them as resources of type OS::Cinder::Volume."
        )
    if not (await api.current(context))["image"]:
        return {}  # It runs from a volume, which the snapshot saves separately if the stack made it.
    found = await _captured(context.cloud, token)
    image_id = found[0] if found else await begin(context, f"{context.physical_name}-{token}", token)
    if not await is_saved(context, image_id):
        raise Failed("Nova could not save an image of the server")
    await api.until_idle(context, "saving an image of the server")
    return {"image": image_id}


async def unusable(cloud: Cloud, image_id: str) -> str | None:
    status = (await _fetch(cloud, image_id) or {"status": "gone"})["status"]
    return None if status == "active" else f"image {image_id} is {status}"


async def discard(cloud: Cloud, token: str) -> None:
    by_id = token.startswith(HEAT_COPY)
    for image_id in [token.removeprefix(HEAT_COPY)] if by_id else await _captured(cloud, token):
        await delete(cloud, image_id)


async def _captured(cloud: Cloud, token: str) -> list[str]:
    return [image["id"] for image in await _marked(cloud, token) if (image["name"] or "").endswith(token)]


async def _marked(cloud: Cloud, token: str) -> list[Json]:
    images = await cloud.image.listing("/images", "images", {TOKEN_KEY: token})
    return [image for image in images if image.get(TOKEN_KEY) == token]


def _upload_ended(image: Json) -> bool:
    return image is None or image["status"] in ("active", "killed", "deleted", "pending_delete")


def _path(image_id: str) -> str:
    return f"/images/{segment(image_id)}"


async def _fetch(cloud: Cloud, image_id: str) -> Json:
    return await cloud.image.get_or_none(_path(image_id))


_IMAGE = Watch(_fetch)
