"""A project's objects of one kind, each with the token that it carries."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING

from setpoint.model.cloud import Cloud, CloudError, NotFound, Query
from setpoint.model.marks import Clues, Listed
from setpoint.model.values import Json
from setpoint.resources.cinder.volumes import MARK_KEY
from setpoint.resources.nova import versions
from setpoint.resources.rest_tokens import TOKEN_KEY, token_among, token_of

if TYPE_CHECKING:
    from setpoint.resources.rest import RestType

_OWNER_FILTERS = {"network": "project_id", "load-balancer": "project_id", "image": "owner"}
_CONTAINERS_A_PAGE = 10_000
_FEW = 20
"""A project with fewer objects of a kind is read whole, which also finds those that have no mark."""
_FEW_IN_NEUTRON = 100
_MOST_NAMES = 10
_NEUTRON_FIELDS = ["id", "name", "description", "tags", "project_id"]


async def in_collection(
    kind: "RestType", cloud: Cloud, clues: Clues | None = None, **filters: Json
) -> list[Listed]:
    """The project's objects of a type. None are listed if they have parents, or no token and no name."""
    can_show = kind.finder.carries_token or (
        "name" in kind.properties and not kind.properties["name"].required
    )
    if kind.parents or not can_show or kind.path == "/security-group-rules":
        return []
    owner_filter = None if kind.path == "/segments" else _OWNER_FILTERS.get(kind.service)
    # Of Octavia's collections, only those that take tags belong to a project.
    if owner_filter and kind.finder.carries_token:
        filters[owner_filter] = cloud.login.project_id
    if kind.service == "network":
        filters["fields"] = _NEUTRON_FIELDS

    async def listing(most: int, query: Query) -> list[Json]:
        return await kind.listing(cloud, None, most=most, **filters, **query)

    by_mark = {kind.finder.tag_filter: clues.mark} if clues and owner_filter in filters else None
    in_neutron = "fields" in filters
    by_name = {"name": names} if (names := _names(clues, _MOST_NAMES if in_neutron else 1)) else None
    items = await _whole_or_marked(listing, by_mark, by_name, _FEW_IN_NEUTRON if in_neutron else _FEW, "tags")
    return [
        Listed(
            str(item[kind.id_field]), item.get("name") or "", token_of(item), marked=_has_mark(item, clues)
        )
        for item in items
        if item.get(kind.status_field) not in kind.gone
    ]


async def matching(kind: "RestType", cloud: Cloud, queries: Iterable[Mapping[str, Json]]) -> list[Listed]:
    """The objects of a type that pass any of these filters."""
    found = await asyncio.gather(*(in_collection(kind, cloud, None, **query) for query in queries))
    return list({each.id: each for listed in found for each in listed}.values())


async def servers(cloud: Cloud, clues: Clues | None = None) -> list[Listed]:
    async def listing(most: int, query: Query) -> list[Json]:
        return await cloud.compute.listing(
            "/servers/detail", "servers", query, version=versions.READ, most=most
        )

    by_name = None
    if clues and clues.is_new:
        # Nova takes a regular expression, in its database's dialect. A dot stands for any special character.
        starts = [*sorted(clues.prefixes)[:_MOST_NAMES], *_names(clues, _MOST_NAMES)]
        by_name = {"name": "|".join(f"^{re.sub('[^a-zA-Z0-9_-]', '.', each)}" for each in starts)}
    by_mark = {"tags": clues.mark} if clues else None
    return [
        Listed(each["id"], each["name"], token_among(each.get("tags") or ()), marked=_has_mark(each, clues))
        for each in await _whole_or_marked(listing, by_mark, by_name, _FEW, "tags")
    ]


async def volumes(cloud: Cloud, clues: Clues | None = None) -> list[Listed]:
    async def listing(most: int, query: Query) -> list[Json]:
        return await cloud.volume.listing("/volumes/detail", "volumes", query, most=most)

    def listed(volume: Json) -> Listed:
        metadata = volume.get("metadata") or {}
        token, _, made_as = str(metadata.get(TOKEN_KEY, "")).partition(" ")
        marked = clues is not None and metadata.get(MARK_KEY) == clues.mark
        return Listed(
            volume["id"], volume["name"] or "", token or None, made_as not in ("", volume["id"]), marked
        )

    by_mark = {"metadata": json.dumps({MARK_KEY: clues.mark})} if clues else None
    by_name = {"name": names[0]} if (names := _names(clues, 1)) else None
    found = await _whole_or_marked(listing, by_mark, by_name, _FEW, "metadata")
    return [listed(volume) for volume in found if volume["status"] != "deleting"]


async def containers(cloud: Cloud, prefix: str = "") -> list[Listed]:
    """The account's containers, without tokens, since Swift lists no metadata."""
    names: list[str] = []
    while True:
        query = {"format": "json", "limit": str(_CONTAINERS_A_PAGE), "marker": names[-1] if names else ""}
        try:
            answer = await cloud.service("object-store").exchange("GET", "", {**query, "prefix": prefix})
        except NotFound:  # An account is made by its first container.
            return []
        page = json.loads(answer.content or "[]")
        names += [each["name"] for each in page]
        if len(page) < _CONTAINERS_A_PAGE:
            return [Listed(name, name) for name in names]


async def _whole_or_marked(
    listing: Callable[[int, Query], Awaitable[list[Json]]],
    by_mark: Query | None,
    by_name: Query | None,
    few: int,
    field: str,
) -> list[Json]:
    """All the objects if there are few, and otherwise those that have the mark in this field.

    If none has it, they are asked for by name: version 0.1 left no mark, and the marked ones may be gone.
    """
    if by_mark is None:
        return await listing(0, {})
    first = await listing(few, {})
    if len(first) < few:
        return first
    try:
        marked = await listing(0, by_mark if field in first[0] else {})
        return marked or (await listing(0, by_name) if by_name else [])
    except CloudError as error:
        if error.status != 400:
            raise
    return await listing(0, {})  # The cloud does not offer the filter.


def _names(clues: Clues | None, most: int) -> list[str]:
    """Some of a new stack's declared names. One stray is enough to have the whole project read."""
    return sorted(clues.names)[:most] if clues and clues.is_new else []


def _has_mark(item: Json, clues: Clues | None) -> bool:
    return clues is not None and clues.mark in (item.get("tags") or ())
