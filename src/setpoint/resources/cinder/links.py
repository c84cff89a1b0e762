"""Attaching a volume to a server and detaching it. Nova does both, and Cinder shows the progress."""

from typing import NamedTuple

from setpoint.model import removals
from setpoint.model.cloud import Cloud, CloudError, Conflict
from setpoint.model.steps import Blocked, Busy, Context, Failed, ReadContext, Watch
from setpoint.model.values import Json, Value
from setpoint.resources.cinder import volumes
from setpoint.resources.cinder.volumes import LINKING, VOLUMES, WORKING, attached_servers
from setpoint.resources.rest_requests import segment

SHELVED_SERVERS = "2.20"
MULTIATTACH = "2.60"


class Link(NamedTuple):
    server: str
    volume: str
    device: str | None = None

    @property
    def ends(self) -> removals.Link:
        return "volume_attachment", self.server, self.volume

    @property
    def server_path(self) -> str:
        return f"/servers/{segment(self.server)}"

    @property
    def path(self) -> str:
        return f"{self.server_path}/os-volume_attachments/{segment(self.volume)}"


async def _fetch_path(cloud: Cloud, path: str) -> Json:
    answer = await cloud.compute.get_or_none(path)
    return answer and answer["volumeAttachment"]


LINKS = Watch(_fetch_path)


async def fetch(cloud: Cloud, link: Link) -> Json:
    """Nova's record, which exists from the start of an attach to the end of a detach."""
    return await _fetch_path(cloud, link.path)


async def require_free(cloud: Cloud, link: Link) -> None:
    """Raise unless the link is absent and nothing on the volume's side stands in its way."""
    volume = await volumes.fetch(cloud, link.volume)
    if volume is None:
        raise Failed(f"Volume {link.volume} does not exist")
    if volume["status"] in WORKING | LINKING:
        raise Busy(f"Volume {link.volume} is {volume['status']}")
    if link.server in attached_servers(volume) or (
        volume["status"] == "in-use" and not volume.get("multiattach")
    ):
        raise await volumes.in_use(cloud, volume)


async def allocations(context: ReadContext, volume_id: Value, server_id: Value) -> list[removals.Allocation]:
    """The other server that has the volume until it is deleted: as a block device, or being in ERROR."""
    volume = await volumes.fetch(context.cloud, volume_id) if isinstance(volume_id, str) else None
    if volume is None or volume.get("multiattach"):
        return []
    found = []
    for other in attached_servers(volume).keys() - {server_id if isinstance(server_id, str) else None}:
        link = Link(other, volume_id)
        if link.ends in context.links.held() or context.links.holder(link.ends):
            answer = await context.cloud.compute.get_or_none(link.server_path)
            if not answer or answer["server"]["status"] != "ERROR":
                continue
        found.append(removals.Allocation(f"volume {volume_id}", (other,), releasable=False))
    return found


async def request_attach(cloud: Cloud, link: Link) -> None:
    body = {"volumeId": link.volume, **({"device": link.device} if link.device else {})}
    version = MULTIATTACH if await cloud.compute.supports(MULTIATTACH) else SHELVED_SERVERS
    try:
        await cloud.compute.post(
            f"{link.server_path}/os-volume_attachments", {"volumeAttachment": body}, version=version
        )
    except Conflict as error:
        refusal = Blocked if "device path" in error.message else Busy
        raise refusal(f"Server {link.server} cannot take the volume: {error}") from error
    except CloudError as error:
        if error.status != 400:
            raise
        if await fetch(cloud, link):
            return  # An earlier request, whose answer was lost, has landed.
        await require_free(cloud, link)
        if "already attached" in error.message:
            # Cinder has let go of it, and Nova is about to.
            raise Busy(str(error)) from error
        raise


async def wait_attached(context: Context, link: Link) -> dict[str, Json]:
    def done(volume: Json) -> bool:
        return volume is None or link.server in attached_servers(volume) or volume["status"] not in LINKING

    volume = await context.until(VOLUMES, link.volume, done, "the volume to attach")
    if link.server in attached_servers(volume):
        device = attached_servers(volume)[link.server]
        return {"id": link.volume, "serverId": link.server, "volumeId": link.volume, "device": device}
    if volume is None:
        raise Failed(f"Volume {link.volume} was deleted while it was being attached")
    problem = f"Volume {link.volume} did not attach to server {link.server}"
    if volume["status"].startswith("error") or not await fetch(context.cloud, link):
        raise await volumes.failure(context.cloud, volume, problem)
    raise Busy(problem)


async def attach(context: Context, link: Link) -> dict[str, Json]:
    if not await fetch(context.cloud, link):
        await request_attach(context.cloud, link)
    return await wait_attached(context, link)


async def detach(context: Context, link: Link) -> None:
    """Nova is asked by both ends, so a volume that has moved to another server stays there."""

    def done(volume: Json) -> bool:
        return link.server not in attached_servers(volume) or volume["status"] != "detaching"

    await _request_detach(context.cloud, link)
    volume = await context.until(VOLUMES, link.volume, done, "the volume to detach")
    if volume is None:
        return  # Nova cannot detach a volume that was deleted by force. Its record goes with the server.
    if link.server not in attached_servers(volume):
        if await fetch(context.cloud, link):  # Nova lets go right after Cinder, so it seldom takes a poll.
            await context.until(LINKS, link.path, lambda now: now is None, "Nova to let go of the volume")
    elif await fetch(context.cloud, link):
        problem = f"Volume {link.volume} did not detach from server {link.server}"
        if volume["status"].startswith("error"):
            raise await volumes.failure(context.cloud, volume, problem)
        raise Busy(problem)


async def _request_detach(cloud: Cloud, link: Link) -> None:
    try:
        await cloud.compute.delete(link.path, version=SHELVED_SERVERS)
    except Conflict as error:
        raise Busy(f"Server {link.server} cannot give up the volume: {error}") from error
    except CloudError as error:
        if error.status != 400:
            raise
        volume = await volumes.fetch(cloud, link.volume)
        if volume is None or volume["status"] == "detaching" or not await fetch(cloud, link):
            return
        # Anything else was in mid-change a moment ago, or still is.
        if "root device" in error.message or volume["status"].startswith("error"):
            raise
        raise Busy(f"Volume {link.volume} cannot be detached yet: {error}") from error
