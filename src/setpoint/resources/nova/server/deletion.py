"""Deleting a server and what was made for it, and keeping an image of it first."""

import math
import time
from functools import partial

from setpoint.model.steps import Busy, Context, Failed
from setpoint.model.values import Json
from setpoint.resources.heat import agent
from setpoint.resources.neutron import floating_links
from setpoint.resources.nova.refusals import passing_refusals
from setpoint.resources.nova.server import api, block_devices, images, ports, volumes

_SNAPSHOT_FRESH_SECONDS = 600


async def delete(context: Context) -> None:
    if context.physical_id:
        await _delete_server(context)
        await volumes.clear_up(context)
    # Only now: Neutron may not let a member delete a port that is attached.
    for part in ports.own(context):
        await ports.unmake(context, part)
    for port_id in ports.inherited(context):
        await ports.delete_inherited(context, port_id)
    await floating_links.drop_others(context)
    await agent.clear_up(context)


async def _delete_server(context: Context) -> None:
    if not context.made and block_devices.new_volumes(context.properties):
        server = await api.fetch(context.cloud, context.id)
        if server is None:
            return
        volumes.note_unused(context, server)
    await volumes.note_ending(context)
    with passing_refusals():
        await context.cloud.compute.delete(api.path(context.id))
    server = await api.until(context, _gone_or_idle, "deleting")
    if server and api.status(server) == "SOFT_DELETED":
        # It would hold its ports and volumes until the cloud's grace period ends.
        await api.act(context, "forceDelete")
        server = await api.until(context, _gone_or_idle, "deleting")
    if server and api.never_ran(server):
        # A build that the deletion cuts short ends in ERROR, and only then does the deletion go on.
        raise Busy(f"Nova has not deleted the server yet, which did not boot: {api.fault(server)}")
    if server and api.status(server) == "ERROR":
        raise Failed(f"Nova could not delete the server: {api.fault(server)}")
    if server:
        # A soft deletion that fails leaves the server as it was.
        raise Busy(f"Nova gave up deleting the server, which is {api.status(server)}")


def _gone_or_idle(server: Json) -> bool:
    return server is None or api.task(server) is None


async def snapshot(context: Context) -> None:
    server = await api.fetch(context.cloud, context.id)
    if server is None or api.never_ran(server) or api.task(server) == "deleting":
        return
    # If an earlier deletion failed and the server ran on, the image taken then no longer stands for it.
    if time.time() - context.data.get("snapshot_ended", math.inf) > _SNAPSHOT_FRESH_SECONDS:
        context.save(snapshot_ended=None, old_snapshots=context.data.get("old_snapshots", 0) + 1)
    part = f"snapshot-{context.data.get('old_snapshots', 0)}"
    find = partial(images.find, context.cloud)
    image_id = await context.make(part, partial(images.begin, context, context.physical_name), find)
    if not await images.is_saved(context, image_id):
        await context.unmake(part, partial(images.delete, context.cloud), find)
        raise Failed("Nova could not save an image of the server, so it was not deleted")
    context.save(snapshot_ended=context.data.get("snapshot_ended") or time.time())
