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
from functools import partial
from typing import Any, cast

from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import Prefetching
from setpoint.model.cloud import Cloud, CloudError, Query, Service
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance
from setpoint.model.resource_type import ResourceType
from setpoint.model.values import Json

WORTH_A_LISTING = 2


class Prefetch:
    """Lists these instances' objects by kind, so that `engine` can read them in few requests.

    Drop it before anything is changed.
    """

    def __init__(self, engine: EngineContext, instances: Iterable[ResourceInstance]) -> None:
        self._cloud, by_kind = _CachingCloud(engine.cloud), defaultdict(list)
        self.engine = replace(engine, cloud=cast(Cloud, self._cloud))
        for instance in instances:
            by_kind[engine.type_of(instance)].append(ReadingContext(self.engine, instance))
        self._listings = {
            kind: asyncio.ensure_future(self._fetch(Prefetching.of(kind), contexts))
            for kind, contexts in by_kind.items()
            if len(contexts) >= WORTH_A_LISTING
        }

    async def wait_for(self, kind: ResourceType) -> None:
        if kind in self._listings:
            await self._listings[kind]

    async def _fetch(self, kind: Prefetching, contexts: list[ReadingContext]) -> None:
        with suppress(SetpointError):  # Each object is then read by itself, and has its own error.
            for each in await kind.prefetch(self.engine.cloud, contexts):
                self._cloud.service(each.service).answers[_key(each.path, each.query, each.version)] = (
                    each.answer
                )


def caching(engine: EngineContext) -> EngineContext:
    """A context that sends no request twice. Drop it before anything is changed."""
    return replace(engine, cloud=cast(Cloud, _CachingCloud(engine.cloud)))


def _key(path: str, query: Query | None, version: str | None) -> str:
    return json.dumps([path, query or {}, version], sort_keys=True)


class _CachingService:
    def __init__(self, service: Service, service_type: str) -> None:
        self._service, self._type = service, service_type
        self.answers: dict[str, Json] = {}
        self._sent: dict[str, asyncio.Future[Json]] = {}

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
        return deepcopy(
            await self._once(f"{send.__name__} {key}", partial(send, path, query, version=version))
        )

    async def _once(self, request: str, send: Callable[[], Awaitable[Json]]) -> Json:
        if request not in self._sent:
            self._sent[request] = asyncio.ensure_future(send())
        try:
            return await self._sent[request]
        except CloudError as error:
            error.service = self._type
            raise

    async def listing(
        self, path: str, key: str, query: Query | None = None, *, version: str | None = None, most: int = 0
    ) -> list[Json]:
        request = _key(path, {**(query or {}), **({"limit": most} if most else {})}, version)
        if request in self.answers:
            return list(deepcopy(self.answers[request]))
        return list(
            await self._once(
                request, partial(self._service.listing, path, key, query, version=version, most=most)
            )
        )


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
            self._services[service_type] = _CachingService(self._cloud.service(service_type), service_type)
        return self._services[service_type]
