"""A project's objects of one kind, each with the token that it carries."""

import json
from typing import TYPE_CHECKING

from setpoint.model.cloud import Cloud, NotFound
from setpoint.model.marks import Listed
from setpoint.model.values import Json
from setpoint.resources.cinder.volumes import TOKEN_KEY
from setpoint.resources.nova import versions
from setpoint.resources.rest_tokens import token_among

if TYPE_CHECKING:
    from setpoint.resources.rest import RestType

_OWNER_FILTERS = {"network": "project_id", "load-balancer": "project_id", "image": "owner"}
_CONTAINERS_A_PAGE = 10_000


async def in_collection(kind: "RestType", cloud: Cloud, **filters: str) -> list[Listed]:
    """The project's objects of a type. None are listed if they have parents, or no token and no name."""
    can_show = kind.finder.carries_token or "name" in kind.properties
    if kind.parents or not can_show or kind.path == "/security-group-rules":
        return []
    owner_filter = None if kind.path == "/segments" else _OWNER_FILTERS.get(kind.service)
    # Of Octavia's collections, only those that take tags belong to a project.
    query = {owner_filter: cloud.login.project_id} if owner_filter and kind.finder.carries_token else {}
    return [
        Listed(str(item[kind.id_field]), item.get("name") or "", _token(item))
        for item in await kind.listing(cloud, None, **query, **filters)
        if item.get(kind.status_field) not in kind.gone
    ]


async def servers(cloud: Cloud) -> list[Listed]:
    found = await cloud.compute.listing("/servers/detail", "servers", version=versions.READ)
    return [Listed(each["id"], each["name"], token_among(each.get("tags") or ())) for each in found]


async def volumes(cloud: Cloud) -> list[Listed]:
    def listed(volume: Json) -> Listed:
        token, _, made_as = str((volume.get("metadata") or {}).get(TOKEN_KEY, "")).partition(" ")
        return Listed(volume["id"], volume["name"] or "", token or None, made_as not in ("", volume["id"]))

    found = await cloud.volume.listing("/volumes/detail", "volumes")
    return [listed(volume) for volume in found if volume["status"] != "deleting"]


async def containers(cloud: Cloud) -> list[Listed]:
    """The account's containers, without tokens, since Swift lists no metadata."""
    names: list[str] = []
    while True:
        query = {"format": "json", "limit": str(_CONTAINERS_A_PAGE), "marker": names[-1] if names else ""}
        try:
            answer = await cloud.service("object-store").exchange("GET", "", query)
        except NotFound:  # An account is made by its first container.
            return []
        page = json.loads(answer.content or "[]")
        names += [each["name"] for each in page]
        if len(page) < _CONTAINERS_A_PAGE:
            return [Listed(name, name) for name in names]


def _token(item: Json) -> str | None:
    in_meta = str((item.get("meta") or {}).get(TOKEN_KEY, ""))  # A Barbican order's.
    return token_among([*(item.get("description") or "").split()[-1:], *(item.get("tags") or ()), in_meta])
