"""Listings that the cloud filters to a stack's own objects, for the types' `prefetch`."""

import asyncio
import json
from collections.abc import Iterable, Sequence

from setpoint.model.cloud import Cloud
from setpoint.model.marks import mark_in
from setpoint.model.prefetch import Prefetched
from setpoint.model.steps import ReadContext
from setpoint.model.values import Json
from setpoint.resources.cinder.volumes import MARK_KEY
from setpoint.resources.nova import versions
from setpoint.resources.rest_requests import segment

_VALUES_A_URL = 100


def _batches(values: Iterable[str]) -> list[list[str]]:
    ordered = sorted(set(values))
    return [ordered[start : start + _VALUES_A_URL] for start in range(0, len(ordered), _VALUES_A_URL)]


def marks(contexts: Iterable[ReadContext]) -> list[str]:
    """The marks that these objects carry. One that came from another stack keeps that one's."""
    return sorted({mark for each in contexts if (mark := mark_in(each.token))})


async def in_neutron(cloud: Cloud, path: str, key: str, field: str, values: Iterable[str]) -> list[Json]:
    """The objects that have one of these values in the field."""
    pages = await asyncio.gather(
        *(cloud.network.listing(path, key, {field: each}) for each in _batches(values))
    )
    return [item for page in pages for item in page]


def as_shown(
    service: str, path: str, envelope: str, items: Iterable[Json], version: str | None = None
) -> list[Prefetched]:
    """The items of a listing, each as the answer to a GET of itself."""
    return [
        Prefetched(service, f"{path}/{segment(item['id'])}", {envelope: item}, None, version)
        for item in items
    ]


async def servers(cloud: Cloud, tokens: Iterable[str]) -> list[Json]:
    """Servers are listed by their token tags, since only an administrator may list by id."""
    queries = ({"tags-any": ",".join(each)} for each in _batches(tokens))
    pages = await asyncio.gather(
        *(
            cloud.compute.listing("/servers/detail", "servers", each, version=versions.READ)
            for each in queries
        )
    )
    return [server for page in pages for server in page]


async def volumes(cloud: Cloud, contexts: Sequence[ReadContext]) -> list[Json]:
    queries = ({"metadata": json.dumps({MARK_KEY: mark})} for mark in marks(contexts))
    pages = await asyncio.gather(
        *(cloud.volume.listing("/volumes/detail", "volumes", each) for each in queries)
    )
    return [volume for page in pages for volume in page]
