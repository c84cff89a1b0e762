"""The implementation of `Cloud` over HTTP."""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from typing import cast
from weakref import WeakValueDictionary

from setpoint.cloud import names, quotas
from setpoint.cloud.connect import connect
from setpoint.cloud.endpoints import Endpoints
from setpoint.cloud.identity import Identity
from setpoint.cloud.memo import Memo
from setpoint.cloud.pace import RequestPace
from setpoint.cloud.service import HttpService
from setpoint.cloud.transport import Transport
from setpoint.model.cloud import CloudError, Login, Patience, Service
from setpoint.model.problems import InvalidInput
from setpoint.model.removals import Removal
from setpoint.model.values import Json


@contextmanager
def _as_file(text: str) -> Iterator[str]:
    with tempfile.NamedTemporaryFile("w") as file:
        print(text, file=file, flush=True)
        yield file.name


class HttpCloud:
    def __init__(
        self, login: Login, identity: Identity, endpoints: Endpoints, pace: RequestPace, memo: Memo
    ) -> None:
        self.login = login
        self.patience: Patience | None = None
        self.before_change: Callable[[], Awaitable[None]] | None = None
        self.before_removal: Callable[[Removal], Awaitable[None]] | None = None
        self._identity, self._endpoints, self._pace, self._memo = identity, endpoints, pace, memo
        self._origin: HttpCloud | None = None
        """For a remote stack's cloud, the cloud of its parent, whose hooks also apply."""
        self._transport = Transport(
            identity, pace, self._announce_change, self._announce_removal, self._nearest_patience
        )
        self._refused_logins: dict[str, InvalidInput] = {}
        self._services: dict[str, Service] = {}
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self.compute = self.service("compute")
        self.network = self.service("network")
        self.volume = self.service("block-storage")
        self.image = self.service("image")

    async def close(self) -> None:
        await self._memo.close()
        await self._transport.close()

    def service(self, service_type: str) -> Service:
        if service_type not in self._services:
            self._services[service_type] = HttpService(
                service_type, self._endpoints.find, self._transport, self._memo, self.login
            )
        return self._services[service_type]

    def offers(self, service_type: str) -> bool:
        try:
            return bool(self._endpoints.root_of(service_type))
        except CloudError:
            return False

    @asynccontextmanager
    async def for_region(
        self, region: str | None, login: Json = None, ca_cert: str | None = None, insecure: bool = False
    ) -> AsyncIterator["HttpCloud"]:
        async with AsyncExitStack() as contexts:
            home = self
            if login is not None:
                config = {**login, "region_name": region or "", "verify": not insecure}
                if ca_cert and not insecure:  # keystoneauth takes certificates only from a file.
                    config["cacert"] = contexts.enter_context(_as_file(ca_cert))
                home = await self._log_in_remotely(config, contexts)
            region = region or home.login.region
            endpoints = home._endpoints.for_region(region, ca_cert, insecure)
            other = HttpCloud(
                replace(home.login, region=region), home._identity, endpoints, self._pace, Memo()
            )
            contexts.push_async_callback(other.close)
            other._origin = self
            yield other

    async def _log_in_remotely(self, config: Mapping[str, Json], contexts: AsyncExitStack) -> "HttpCloud":
        """Log in with a remote stack's credentials. Refused ones are not sent for each such stack again."""
        key = json.dumps([config["auth_type"], config["auth"]], sort_keys=True)
        async with self.lock(key):
            if key in self._refused_logins:
                raise self._refused_logins[key]
            try:
                return cast(
                    HttpCloud, await contexts.enter_async_context(connect(config=config, pace=self._pace))
                )
            except InvalidInput as refusal:
                if refusal.problems[0].code == ("refused login",):
                    self._refused_logins[key] = refusal
                raise

    @asynccontextmanager
    async def another(self, region: str) -> AsyncIterator["HttpCloud"]:
        identity = self._identity
        endpoints = Endpoints(identity.settings, identity.token.access, region)
        other = HttpCloud(replace(self.login, region=region), identity, endpoints, self._pace, Memo())
        try:
            yield other
        finally:
            await other.close()

    def lock(self, object_id: str) -> asyncio.Lock:
        return self._locks.setdefault(object_id, asyncio.Lock())

    async def has_extension(self, alias: str) -> bool:
        offered = await self._memo.once(
            "extensions", lambda: self.network.listing("/extensions", "extensions")
        )
        return any(extension["alias"] == alias for extension in offered)

    async def resolve(self, kind: str, text: str, *, anywhere: bool = False) -> str:
        key = ("name", kind, text, anywhere)
        return await self._memo.once(key, lambda: names.resolve(self, kind, text, anywhere))

    async def name_of(self, kind: str, text: str) -> str | None:
        return await names.name_of(self, kind, text)

    async def availability_zones(self) -> list[str]:
        zones = await self._memo.once(
            "zones", lambda: self.compute.listing("/os-availability-zone", "availabilityZoneInfo")
        )
        return [zone["zoneName"] for zone in zones]

    async def quota_left(self, names: frozenset[str]) -> Mapping[str, int]:
        return await quotas.quota_left(self, names)

    def _nearest_patience(self) -> Patience | None:
        return self.patience or (self._origin._nearest_patience() if self._origin else None)

    async def _announce_change(self) -> None:
        if self._origin is not None:
            await self._origin._announce_change()
        if self.before_change is not None:
            await self.before_change()

    async def _announce_removal(self, removal: Removal) -> None:
        """Call the nearest removal hook. A remote stack that has its own checks its own removals."""
        if self.before_removal is not None:
            await self.before_removal(removal)
        elif self._origin is not None:
            await self._origin._announce_removal(removal)
