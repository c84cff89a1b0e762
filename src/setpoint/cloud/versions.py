"""Which versions of its API a service offers, as its version document says."""

import math
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from setpoint.cloud.endpoints import Endpoint
from setpoint.model.cloud import CloudError, NoAnswer
from setpoint.model.values import Json

Version: TypeAlias = tuple[float, ...]
Get: TypeAlias = Callable[[str], Awaitable[Json]]


def number(version: str) -> Version:
    return tuple(map(int, version.removeprefix("v").split(".")))


async def offered(service: str, endpoint: Endpoint, get: Get) -> list[tuple[Version, Version]]:
    """The lowest and the highest of each range."""
    if service == "load-balancer":
        return [((2, 0), await _newest_of_octavia(endpoint, get))]
    return [
        (number(entry["min_version"]), number(entry.get("max_version") or entry["version"]))
        for entry in _entries(await get(endpoint.version_document))
        if entry.get("min_version")
    ]


async def _newest_of_octavia(endpoint: Endpoint, get: Get) -> Version:
    """It lists them only above its versioned root. If a gateway hides that, Octavia is left to refuse."""
    try:
        entries = _entries(await get(endpoint.version_list))
    except NoAnswer:
        raise
    except CloudError:
        entries = []
    listed = (str(entry.get("id")) for entry in entries)
    return max((number(each) for each in listed if each.startswith("v2.")), default=(math.inf,))


def _entries(document: Json) -> list[Json]:
    if not isinstance(document, dict):
        return []
    entries = document.get("versions") or [document.get("version") or document]
    return list(entries["values"] if isinstance(entries, dict) else entries)
