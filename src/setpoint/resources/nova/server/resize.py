"""Changing a server's flavor. Nova keeps its power state, and its old flavor if the move fails."""

from setpoint.model.cloud import CloudError, NoAnswer
from setpoint.model.steps import Context, Failed
from setpoint.model.values import Json
from setpoint.resources.nova.server import api

_UNDER_WAY = ("RESIZE", "VERIFY_RESIZE", "REVERT_RESIZE")


async def finish_pending(context: Context, server: Json) -> Json:
    """End a resize that an earlier try began. Until then Nova refuses most other changes."""
    if context.data.get("resizing") and api.status(server) in _UNDER_WAY:
        server = await _conclude(context)
    context.save(resizing=None)
    return server


async def resize(context: Context, server: Json) -> Json:
    flavor = context.properties["flavor"]
    if server["flavor"]["id"] == flavor and api.status(server) not in _UNDER_WAY:
        return server
    context.save(resizing=True)
    if server["flavor"]["id"] != flavor:
        try:
            await api.act(context, "resize", {"flavorRef": flavor})
        except (Failed, CloudError) as error:
            if not isinstance(error, NoAnswer):
                context.save(resizing=None)
            raise
    server = await _conclude(context)
    context.save(resizing=None)
    if api.status(server) == "ERROR":
        raise Failed(f"The resize failed: {api.fault(server)}")
    if server["flavor"]["id"] != flavor:
        requests = [one for one in await api.history(context.cloud, context.id) if one["action"] == "resize"]
        clue = f" (request id {requests[0]['request_id']})" if requests else ""
        raise Failed(f"Nova could not resize the server, which keeps its flavor{clue}")
    return server


async def _conclude(context: Context) -> Json:
    server = await api.until_idle(context, "resizing")
    if api.status(server) != "VERIFY_RESIZE":
        return server
    wanted = server["flavor"]["id"] == context.properties["flavor"]
    try:
        await api.act(context, "confirmResize" if wanted else "revertResize")
    except CloudError as error:
        # Nova answers so while a confirmation, an earlier try's or its own, is running.
        if "has not been resized" not in error.message:
            raise

    def concluded(server: Json) -> bool:
        return api.status(api.existing(server)) not in _UNDER_WAY and api.task(server) is None

    return await api.until(context, concluded, "confirming the resize" if wanted else "reverting the resize")
