"""Reading a server, acting on it and waiting for it."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from setpoint.model.cloud import Cloud
from setpoint.model.steps import Context, Failed, Watch
from setpoint.model.values import Json
from setpoint.resources.nova import versions
from setpoint.resources.nova.refusals import passing_refusals
from setpoint.resources.rest_requests import segment

_RECENT = timedelta(minutes=1)
_TAGS_PER_LISTING = 100


def path(server_id: str, *below: str) -> str:
    return "/".join(["/servers", *map(segment, (server_id, *below))])


def status(server: Mapping[str, Json]) -> str:
    # Some clouds add the task in brackets.
    return str(server.get("status", "")).partition("(")[0]


def task(server: Mapping[str, Json]) -> str | None:
    return server.get("OS-EXT-STS:task_state")


def fault(server: Mapping[str, Json]) -> str:
    return str((server.get("fault") or {}).get("message") or "Nova gives no reason")


def never_ran(server: Mapping[str, Json]) -> bool:
    """Whether it is certain that no guest has run, so that none of its disks holds anything."""
    return status(server) in ("BUILD", "ERROR") and server.get("OS-SRV-USG:launched_at", "") is None


async def fetch(cloud: Cloud, server_id: str, version: str = versions.READ) -> Json:
    answer = await cloud.compute.get_or_none(path(server_id), version=version)
    return _unless_deleted(answer["server"]) if answer else None


def existing(server: Json) -> Json:
    if server is None:
        raise Failed("The server has been deleted")
    return server


async def current(context: Context) -> Json:
    return existing(await fetch(context.cloud, context.id))


async def act(context: Context, action: str, body: Json = None, version: str = versions.READ) -> Json:
    with passing_refusals():
        return await context.cloud.compute.post(path(context.id, "action"), {action: body}, version=version)


async def history(cloud: Cloud, server_id: str, version: str | None = None) -> list[Json]:
    """What has been asked of the server, newest first. A request that failed later has a `message`."""
    return await cloud.compute.listing(
        path(server_id, "os-instance-actions"), "instanceActions", version=version
    )


async def until_booted(context: Context) -> Json:
    """The server once it has left BUILD, for better or worse."""

    def booted(server: Json) -> bool:
        return status(existing(server)) != "BUILD"

    return await context.until(_BOOTING, f"{context.id} {context.token}", booted, "booting")


async def until(context: Context, ready: Callable[[Json], bool], reason: str) -> Json:
    """The server, or None if it is gone, once `ready` accepts it."""
    while True:
        listed = await context.until(_CHANGING, context.id, lambda seen: ready(_unless_deleted(seen)), reason)
        if _unless_deleted(listed) is None:
            return None
        # A listing may be older than our request, and then shows a change that has not begun as ended.
        server = await fetch(context.cloud, context.id)
        if ready(server):
            return server


async def until_idle(context: Context, reason: str) -> Json:
    """Wait until the server has no task. That may have failed and left it ACTIVE, as only `history` shows."""
    return await until(context, lambda server: task(existing(server)) is None, reason)


def _unless_deleted(server: Json) -> Json:
    return None if server is None or status(server) == "DELETED" else server


async def _recently_changed(cloud: Cloud, ids: Sequence[str]) -> Mapping[str, Json]:
    """The servers that changed last, deleted ones too, a few for each id. Any other is asked for singly."""
    since = (datetime.now(UTC) - _RECENT).strftime("%Y-%m-%dT%H:%M:%SZ")
    query = {"changes-since": since, "sort_key": "updated_at", "sort_dir": "desc"}
    servers = await cloud.compute.listing(
        "/servers/detail", "servers", query, version=versions.READ, most=4 * len(ids)
    )
    return {server["id"]: server for server in servers}


async def _by_id(cloud: Cloud, id_and_token: str) -> Json:
    return await fetch(cloud, id_and_token.split()[0])


async def _by_tokens(cloud: Cloud, ids_and_tokens: Sequence[str]) -> Mapping[str, Json]:
    """List servers by their token tags, since only an administrator may list by id."""
    found: dict[str, Json] = {}
    for start in range(0, len(ids_and_tokens), _TAGS_PER_LISTING):
        tokens = dict(key.split() for key in ids_and_tokens[start : start + _TAGS_PER_LISTING])
        servers = await cloud.compute.listing(
            "/servers/detail", "servers", {"tags-any": ",".join(tokens.values())}, version=versions.READ
        )
        found |= {f"{one['id']} {tokens[one['id']]}": one for one in servers if one["id"] in tokens}
    return found


_BOOTING = Watch(_by_id, _by_tokens)
_CHANGING = Watch(fetch, _recently_changed)
