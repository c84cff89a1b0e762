"""Swift's requests. It speaks in headers, and a name in a path may be any text."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import quote

from setpoint.model.cloud import Answer, Cloud, Conflict, NotFound, Service
from setpoint.model.steps import Busy
from setpoint.model.values import Json

SERVICE = "object-store"
_PAGE = 1000


def swift(cloud: Cloud) -> Service:
    return cloud.service(SERVICE)


def path(*names: str) -> str:
    """The path of a container or an object, quoted so that a name such as `..` is not read as a step."""
    return "".join(f"/{quote(name, safe='') if name.strip('.') else '%2E' * len(name)}" for name in names)


async def fetch(cloud: Cloud, method: str, *names: str) -> Answer | None:
    """None if it does not exist. Every replica is asked, since one that lags would deny what was written."""
    try:
        return await swift(cloud).exchange(method, path(*names), headers={"X-Newest": "true"})
    except NotFound:
        return None


async def head(cloud: Cloud, *names: str) -> dict[str, str] | None:
    """The headers of the account, a container or an object, with their names in lower case."""
    answer = await fetch(cloud, "HEAD", *names)
    return None if answer is None else {name.lower(): value for name, value in answer.headers.items()}


async def put(cloud: Cloud, *names: str, headers: Mapping[str, str] | None = None, body: Json = b"") -> None:
    await swift(cloud).exchange("PUT", path(*names), headers=headers, body=body)


async def remove(cloud: Cloud, *names: str) -> None:
    with suppress(NotFound):
        await swift(cloud).exchange("DELETE", path(*names))


async def page(cloud: Cloud, container: str, marker: str = "") -> list[Json]:
    """The objects that follow the marker, by name. A container that is gone has none."""
    query = {"format": "json", "limit": str(_PAGE), "marker": marker}
    try:
        answer = await swift(cloud).exchange("GET", path(container), query, headers={"X-Newest": "true"})
    except NotFound:
        return []
    return list(json.loads(answer.content or "[]"))


async def objects(cloud: Cloud, container: str) -> list[Json]:
    found = last = await page(cloud, container)
    while len(last) == _PAGE:
        last = await page(cloud, container, last[-1]["name"])
        found = found + last
    return found


async def purge(cloud: Cloud, container: str) -> None:
    """Delete its objects until none is left: deleting one may bring back its earlier version."""
    before: list[Json] = []
    while listed := await page(cloud, container):
        if listed == before:
            raise Busy(f"The container {container} still lists objects that were deleted")
        await asyncio.gather(*(remove(cloud, container, each["name"]) for each in listed))
        before = listed


async def remove_empty(cloud: Cloud, container: str) -> None:
    try:
        await remove(cloud, container)
    except Conflict:
        raise Busy(f"Swift still counts objects in the container {container}") from None
