"""What makes Cinder refuse to delete a volume: its snapshots, and attachments that no stack will undo.

A plan asks about all its volumes at the same moment, so those that do share their listings.
"""

from collections import defaultdict
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass

from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.removals import Cascaded, Usage
from setpoint.model.steps import ReadContext
from setpoint.model.values import Json
from setpoint.resources import prefetch
from setpoint.resources.cinder import volumes
from setpoint.resources.cinder.links import Link
from setpoint.resources.shared_listings import SharedListing


@dataclass
class _Listings:
    volumes: dict[str, Json]
    snapshots: defaultdict[str, list[Json]]
    """By the id of their volume."""


async def read(context: ReadContext) -> list[Cascaded]:
    listed = await _LISTINGS.ask(context.cloud, context)
    volume = listed.volumes.get(context.id) or await volumes.fetch(context.cloud, context.id)
    if volume is None or volume["status"] == "deleting":
        return []
    found = [
        Cascaded("snapshot", each["id"], own=False, blocks=True)
        for each in listed.snapshots[context.id]
        # Cinder backs up an attached volume from a snapshot of this name, which it then deletes.
        if each["status"] != "deleting" and each["name"] != f"backup-snap-{context.id}"
    ]
    for server in volumes.attached_servers(volume) if volume["status"] != "detaching" else ():
        if not (context.links.holders(Link(server, context.id).ends) or await context.lookup(server)):
            found.append(Cascaded("an attachment to server", server, own=False, blocks=True))
    return found


async def users(context: ReadContext) -> list[Usage]:
    """The servers of resources that have the volume, unless an attachment of this stack gave it to them."""
    listed = await _LISTINGS.ask(context.cloud, context)
    volume = listed.volumes.get(context.id) or await volumes.fetch(context.cloud, context.id)
    return [
        Usage(f"server {server}", (server,))
        for server in (volumes.attached_servers(volume) if volume and volume["status"] == "in-use" else ())
        if await context.lookup(server)
        and not context.links.holder(Link(server, context.id).ends, lambda holder: holder.here)
    ]


async def _list(cloud: Cloud, contexts: Sequence[ReadContext]) -> _Listings:
    """Listings for one volume are narrowed to it. A volume that is not listed is then read by itself."""
    if len(contexts) == 1:
        name = contexts[0].observed.get("name") or contexts[0].physical_name
        found = await _if_allowed(cloud.volume.listing("/volumes/detail", "volumes", {"name": name}))
        query = {"volume_id": contexts[0].id}
    else:
        found, query = await _if_allowed(prefetch.volumes(cloud, contexts)), {}
    listed = _Listings({each["id"]: each for each in found}, defaultdict(list))
    for each in await _if_allowed(cloud.volume.listing("/snapshots", "snapshots", query)):
        listed.snapshots[each["volume_id"]].append(each)
    return listed


async def _if_allowed(listing: Awaitable[list[Json]]) -> list[Json]:
    """A cloud may forbid a listing or its filter, and still let volumes be deleted."""
    try:
        return await listing
    except CloudError as error:
        if error.status not in (400, 403):
            raise
        return []


_LISTINGS = SharedListing(_list)
