"""A volume's attachment to a server, under either of its names.

As in Heat, the physical id is the volume's. `data["link"]` is the link it holds: it is entered once it is
seen to be absent or another resource's, and emptied once it is gone. An adopted attachment has no entry.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import ClassVar

from setpoint.model import removals
from setpoint.model.capabilities import Capturable, Discoverable, Handover, Linking, Naming, Prefetching
from setpoint.model.cloud import Cloud, CloudError, NoAnswer
from setpoint.model.links import Hold
from setpoint.model.prefetch import Prefetched
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import ResourceType
from setpoint.model.steps import Blocked, Busy, Context, Failed, ReadContext, State, Update
from setpoint.model.values import Json, Properties, Value
from setpoint.resources import holds, prefetch
from setpoint.resources.cinder import links, volumes
from setpoint.resources.cinder.links import Link

SERVER_SHOWS_LOCK = "2.9"


class BaseAttachment(ResourceType, Capturable, Discoverable, Handover, Linking, Naming, Prefetching):
    service = "block-storage"
    is_link = True
    ends: ClassVar[tuple[str, str, str]]
    """The properties that give the server, the volume and the device."""

    def link(self, properties: Properties) -> Link:
        server, volume, device = (properties[key] for key in self.ends)
        return Link(server, volume, device or None)

    def identity(self, state: State) -> str | None:
        """One volume may be attached to several servers."""
        link = _ours(state) or self.link(state.properties)
        return state.physical_id and link.path

    def links(self, state: State) -> Iterable[removals.Link]:
        link = _ours(state, self.link({**dict.fromkeys(self.ends), **state.properties}))
        return [link.ends] if link and link.server else []

    def attribute(self, state: State, name: str) -> Value:
        return None

    def carries_token(self, state: State) -> bool:
        return False

    async def allocations(self, context: ReadContext) -> Sequence[removals.Allocation]:
        link = self.link(context.properties)
        return await links.allocations(context, link.volume, link.server)

    async def prepare(self, context: Context) -> None:
        await _claim(context, self.link(context.properties))

    async def create(self, context: Context) -> str:
        link = self.link(context.properties)
        if not context.data.get("shared"):
            await links.request_attach(context.cloud, link)
        return link.volume

    async def find(self, context: ReadContext) -> Sequence[str]:
        link = _ours(context)
        return [link.volume] if link and await links.fetch(context.cloud, link) else []

    async def finish(self, context: Context) -> Mapping[str, Json]:
        link = _ours(context) or self.link(context.properties)
        if not context.made and not context.data.get("leaving"):
            return await links.wait_attached(context, link)
        return await _move(context, link, link)

    async def prefetch(self, cloud: Cloud, contexts: Sequence[ReadContext]) -> Iterable[Prefetched]:
        """A server's listing has the volumes that are attached to it, which is all that `read` asks."""
        held = [(each, link) for each in contexts if (link := _ours(each, self.link(each.properties)))]
        managed = [server for each, link in held if (server := await each.lookup(link.server))]
        attached = {
            (server["id"], volume["id"])
            for server in await prefetch.servers(
                cloud, (each.token for each in managed if isinstance(each, ResourceInstance))
            )
            for volume in server.get("os-extended-volumes:volumes_attached", ())
        }
        return [
            Prefetched("compute", link.path, {"volumeAttachment": each.observed})
            for each, link in held
            if (link.server, link.volume) in attached and each.observed
        ]

    async def read(self, context: ReadContext, wanted: frozenset[str]) -> Mapping[str, Json] | None:
        link = _ours(context, self.link(context.properties))
        record = link and await links.fetch(context.cloud, link)
        return dict(record) if record else None

    async def update(self, context: Context, update: Update) -> Mapping[str, Json]:
        wanted, before = self.link(context.properties), self.link(update.before)
        held = _ours(context, before)
        if held and held != wanted:
            await _check_target(context, held, wanted)
        while True:
            try:
                return await _move(context, _ours(context, before), wanted)
            except (Busy, NoAnswer):
                raise
            except (Failed, CloudError) as error:
                # Going back too early would keep two attachments from swapping their volumes.
                if isinstance(error, Blocked) and await context.other_work(str(error)):
                    continue
                if before != wanted:
                    context.save(refused=list(wanted))
                    with suppress(Failed, CloudError):
                        await _move(context, _ours(context, before), before)
                raise

    async def delete(self, context: Context) -> None:
        link = _ours(context, self.link(context.properties))
        if link and (context.physical_id is not None or context.data.get("shared")):
            try:
                await _detach(context, link)
            except Busy:
                if not await _ends_with_its_server(context, link):
                    raise

    async def identify(self, context: ReadContext) -> Sequence[str] | None:
        return [self.link(context.properties).volume]


async def _ends_with_its_server(context: Context, link: Link) -> bool:
    """Nova detaches nothing from a server in ERROR, except by deleting it."""
    if not context.links.is_going(link.server):
        return False
    answer = await context.cloud.compute.get_or_none(link.server_path)
    return bool(answer and answer["server"]["status"] == "ERROR")


def _ours(state: State, adopted: Link | None = None) -> Link | None:
    if "link" not in state.data:
        return adopted
    return Link(*state.data["link"]) if state.data["link"] else None


async def _claim(context: Context, link: Link) -> None:
    if link == _ours(context):
        return
    async with holds.locked(context, [link.ends]):
        shared = await _is_shared(context, link)
        if not shared:
            await links.require_free(context.cloud, link)
        hold = holds.hold_for(context, link.ends, None) if shared else None
        holds.record(context, [hold or Hold(link.ends)], context.links.held().keys() - {link.ends})
        context.save(link=list(link), shared=shared or None)


async def _is_shared(context: Context, link: Link) -> bool:
    """Whether another resource has this very attachment. Nova may have ignored the device that it named."""
    others = context.links.holders(link.ends)
    record = await links.fetch(context.cloud, link) if others else None
    if not record or not link.device:
        return bool(record)
    return _device_letters(record.get("device")) == _device_letters(link.device) or any(
        link.device in each.properties.values() for each in others
    )


async def _detach(context: Context, link: Link) -> None:
    async def detach(_links: Sequence[removals.Link]) -> None:
        context.save(leaving=True)
        try:
            await links.detach(context, link)
        except (Failed, CloudError) as error:
            if not isinstance(error, NoAnswer):
                context.save(leaving=None)
            raise

    context.save(link=list(link))
    await holds.drop(context, [link.ends], detach)
    context.save(link=[], leaving=None, shared=None)


async def _move(context: Context, held: Link | None, wanted: Link) -> dict[str, Json]:
    # A detach that was begun cannot be called off, so it is seen through even if the link is wanted again.
    if held and (held != wanted or context.data.get("leaving")):
        await _detach(context, held)
    elif held:
        context.save(link=list(held))
    await _claim(context, wanted)
    attachment = await links.attach(context, wanted)
    context.change_id(wanted.volume)
    if context.data.get("refused") == list(wanted):
        context.save(refused=None)
    return attachment


async def _check_target(context: Context, held: Link, wanted: Link) -> None:
    """Refuse a move that cannot succeed while the volume is still where it was."""
    answer = await context.cloud.compute.get_or_none(wanted.server_path, version=SERVER_SHOWS_LOCK)
    if answer is None:
        raise Failed(f"Server {wanted.server} does not exist")
    if answer["server"].get("locked") and "admin" not in context.cloud.login.roles:
        raise Busy(f"Server {answer['server']['name']} ({wanted.server}) is locked")
    if context.data.get("refused") == list(wanted):
        await _require_free_device(context, held, wanted)
    volume = await volumes.fetch(context.cloud, wanted.volume)
    if volume is None:
        raise Failed(f"Volume {wanted.volume} does not exist")
    if volume.get("multiattach") or held.volume == wanted.volume or context.links.holders(wanted.ends):
        return
    for server_id in volumes.attached_servers(volume):
        # One of our own servers may be waiting to swap its volume for this one's.
        if not await context.lookup(server_id):
            raise await volumes.in_use(context.cloud, volume)


async def _require_free_device(context: Context, held: Link, wanted: Link) -> None:
    """A move that was refused once does not cost the guest its volume at every later try."""
    if held.volume != wanted.volume:
        await links.require_free(context.cloud, wanted)
    path = f"{wanted.server_path}/os-volume_attachments"
    for other in await context.cloud.compute.listing(path, "volumeAttachments") if wanted.device else ():
        if (
            _device_letters(other.get("device")) == _device_letters(wanted.device)
            and other["volumeId"] != held.volume
        ):
            raise Blocked(f"Server {wanted.server} has volume {other['volumeId']} at {wanted.device}")


def _device_letters(device: str | None) -> str:
    """Nova keeps the last letters of a device's name, and takes the rest from the root disk's."""
    return re.sub("^(/dev/)?x?[a-z]?d", "", device or "")
