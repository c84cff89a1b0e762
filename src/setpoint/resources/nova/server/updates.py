"""Changing a server in place. Metadata and tags that others have put there are left alone."""

from setpoint.model.steps import Context, Update
from setpoint.model.values import Json
from setpoint.resources.heat import agent
from setpoint.resources.nova import versions
from setpoint.resources.nova.refusals import passing_refusals
from setpoint.resources.nova.server import (
    api,
    block_devices,
    boot,
    detached,
    guest,
    interfaces,
    rebuild,
    resize,
)


async def apply(context: Context, update: Update) -> Json:
    server = await api.current(context)
    server = await rebuild.finish_pending(context, await resize.finish_pending(context, server))
    with passing_refusals():
        if "name" in update.keys:
            await _rename(context, server)
        if "metadata" in update.keys:
            await _set_metadata(context, server, update)
        if "tags" in update.keys:
            await _set_tags(context, server, update)
    if guest.has_agent(context.properties) and update.keys & agent.PROPERTIES.keys():
        await agent.provide(context)
    if "networks" in update.keys:
        await interfaces.converge(context, update.before)
    if not update.keys.isdisjoint(block_devices.KEYS):
        await detached.attach(context, server)
    if "flavor" in update.keys:
        server = await resize.resize(context, server)
    # The one change that cannot be undone comes after those that may fail.
    await rebuild.rebuild(context, server, update)
    if "admin_pass" in update.keys:
        await _set_password(context)
    return await api.current(context)


async def _rename(context: Context, server: Json) -> None:
    if server["name"] != boot.name(context):
        body = {"server": {"name": boot.name(context)}}
        await context.cloud.compute.put(api.path(context.id), body, version=versions.READ)


async def _set_metadata(context: Context, server: Json, update: Update) -> None:
    live, wanted = server["metadata"], guest.metadata(context.properties["metadata"])
    earlier = {key for declared in update.earlier("metadata") for key in guest.metadata(declared)}
    for key in sorted((earlier & live.keys()) - wanted.keys()):
        await context.cloud.compute.delete(api.path(context.id, "metadata", key))
    if changed := {key: value for key, value in wanted.items() if live.get(key) != value}:
        await context.cloud.compute.post(api.path(context.id, "metadata"), {"metadata": changed})


async def _set_tags(context: Context, server: Json, update: Update) -> None:
    earlier = {tag for declared in update.earlier("tags") for tag in declared or ()}
    tags = (set(server["tags"]) - earlier) | set(context.properties["tags"] or ())
    if tags != set(server["tags"]):
        body = {"tags": sorted(tags)}
        await context.cloud.compute.put(api.path(context.id, "tags"), body, version=versions.READ)


async def _set_password(context: Context) -> None:
    password = context.properties["admin_pass"]
    if password and context.data.get("password_set") != rebuild.digest(password):
        context.save(password_set=None)
        await api.act(context, "changePassword", {"adminPass": password})
