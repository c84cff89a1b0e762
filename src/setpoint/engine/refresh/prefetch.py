"""A view of the cloud for one refresh, in which objects are listed by kind and nothing is asked twice.

A listing never proves absence: an object that it lacks is asked for by itself.
"""

import asyncio
import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any, cast

from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import Prefetching
from setpoint.model.cloud import Cloud, Query, Service
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.values import Json

WORTH_A_LISTING = 2


async def prefetching(engine: EngineContext, instances: Iterable[ResourceInstance]) -> EngineContext:
    """A context in which these instances can be read in few requests. Drop it before anything is changed."""
    cloud, by_kind = _CachingCloud(engine.cloud), defaultdict(list)
    caching = replace(engine, cloud=cast(Cloud, cloud))
    for instance in instances:
        by_kind[engine.type_of(instance)].append(ReadingContext(caching, instance))

    async def fetch(kind: Prefetching, contexts: list[ReadingContext]) -> None:
        with suppress(SetpointError):  # Each object is then read by itself, and has its own error.
            for each in await kind.prefetch(caching.cloud, contexts):
                cloud.service(each.service).answers[_key(each.path, each.query, each.version)] = each.answer

    await asyncio.gather(
        *(fetch(Prefetching.of(kind), each) for kind, each in by_kind.items() if len(each) >= WORTH_A_LISTING)
    )
    return caching


def _key(path: str, query: Query | None, version: str | None) -> str:
    return json.dumps([path, query or {}, version], sort_keys=True)


class _CachingService:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.answers: dict[str, Json] = {}
        self._listings: dict[str, asyncio.Future[list[Json]]] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._service, name)

    async def get(self, path: str, query: Query | None = None, *, version: str | None = None) -> Json:
        return await self._get(self._service.get, path, query, version)

    async def get_or_none(self, path: str, query: Query | None = None, *, version: str | None = None) -> Json:
        return await self._get(self._service.get_or_none, path, query, version)

    async def _get(
        self, send: Callable[..., Awaitable[Json]], path: str, query: Query | None, version: str | None
    ) -> Json:
        if (key := _key(path, query, version)) in self.answers:
            return deepcopy(self.answers[key])
        return await send(path, query, version=version)

    async def listing(
        self, path: str, key: str, query: Query | None = None, *, version: str | None = None, most: int = 0
    ) -> list[Json]:
        request = _key(path, {**(query or {}), **({"limit": most} if most else {})}, version)
        if request in self.answers:
            return list(deepcopy(self.answers[request]))
        if request not in self._listings:
            listing = self._service.listing(path, key, query, version=version, most=most)
            self._listings[request] = asyncio.ensure_future(listing)
        return list(await self._listings[request])


class _CachingCloud:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._services: dict[str, _CachingService] = {}
        self.compute, self.network = self.service("compute"), self.service("network")
        self.volume, self.image = self.service("block-storage"), self.service("image")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._cloud, name)

    def service(self, service_type: str) -> _CachingService:
        if service_type not in self._services:
            self._services[service_type] = _CachingService(self._cloud.service(service_type))
        return self._services[service_type]
