"""The `Cloud` that the rest of the product is given."""

from collections.abc import Awaitable, Callable, Mapping

from setpoint.cloud import names, quotas
from setpoint.cloud.endpoints import Endpoints
from setpoint.cloud.identity import Identity
from setpoint.cloud.memo import Memo
from setpoint.cloud.pace import Pace
from setpoint.cloud.service import HttpService
from setpoint.cloud.transport import Transport
from setpoint.model.cloud import Login, Service


class HttpCloud:
    def __init__(
        self, login: Login, identity: Identity, endpoints: Endpoints, pace: Pace, memo: Memo
    ) -> None:
        self.login = login
        self.before_change: Callable[[], Awaitable[None]] | None = None
        self._endpoints, self._memo = endpoints, memo
        self._transport = Transport(identity, pace, self._announce_change)
        self._services: dict[str, Service] = {}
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
                service_type, self._endpoints.find, self._transport, self._memo
            )
        return self._services[service_type]

    async def has_extension(self, alias: str) -> bool:
        offered = await self._memo.once(
            "extensions", lambda: self.network.listing("/extensions", "extensions")
        )
        return any(extension["alias"] == alias for extension in offered)

    async def resolve(self, kind: str, text: str) -> str:
        return await self._memo.once(("name", kind, text), lambda: names.resolve(self, kind, text))

    async def availability_zones(self) -> list[str]:
        zones = await self._memo.once(
            "zones", lambda: self.compute.listing("/os-availability-zone", "availabilityZoneInfo")
        )
        return [zone["zoneName"] for zone in zones]

    async def quota_left(self, names: frozenset[str]) -> Mapping[str, int]:
        return await quotas.quota_left(self, names)

    async def _announce_change(self) -> None:
        if self.before_change is not None:
            await self.before_change()
