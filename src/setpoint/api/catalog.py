"""The resource types that one caller is offered."""

import asyncio
from collections.abc import Sequence
from functools import cache, cached_property

from setpoint.cloud.connect import log_in
from setpoint.model.cloud import CloudError
from setpoint.model.resource_type import ResourceType, TypeCatalog
from setpoint.model.software import SoftwareTypes
from setpoint.service.context import ServiceContext
from setpoint.service.policy import Principal


class CallersCatalog:
    """The types that the caller may use and whose service the cloud has. The others count as planned."""

    def __init__(self, context: ServiceContext, caller: Principal) -> None:
        self._catalog: TypeCatalog = context.catalog
        self._context, self._caller = context, caller
        self._is_offered = cache(self._has_endpoint)

    @property
    def software(self) -> SoftwareTypes:
        return self._catalog.software

    def get(self, name: str) -> ResourceType | None:
        found = self._catalog.get(name)
        allowed = found and self._caller.may_use(name) and not self._context.site.environments.removes(name)
        return found if found and allowed and self._is_available(found) else None

    def names(self) -> Sequence[str]:
        return [name for name in self._catalog.names() if self.get(name)]

    def is_planned(self, name: str) -> bool:
        return self._catalog.is_planned(name) or (bool(self._catalog.get(name)) and not self.get(name))

    def _is_available(self, kind: ResourceType) -> bool:
        return not kind.service or self._is_offered(kind.service)

    def _has_endpoint(self, service: str) -> bool:
        catalog, region = self._caller.access.service_catalog, self._caller.login.region
        listed = catalog.get_urls(service_type=service, region_name=region or None, interface=None)
        return bool(listed or self._context.tenants.settings_for(self._caller).get_endpoint(service))


class CheckedCatalog(CallersCatalog):
    """Also leaves out types whose Neutron extension is missing, for answers with no plan. It may block."""

    def _is_available(self, kind: ResourceType) -> bool:
        return super()._is_available(kind) and (
            not kind.extension or self._extensions is None or kind.extension in self._extensions
        )

    @cached_property
    def _extensions(self) -> frozenset[str] | None:
        """Neutron's extensions, or None if they cannot be read. A plan still checks them."""

        async def ask() -> frozenset[str]:
            async with log_in(self._context.tenants.settings_for(self._caller)) as cloud:
                listed = await cloud.network.listing("/extensions", "extensions")
            return frozenset(each["alias"] for each in listed)

        try:
            return asyncio.run(ask())
        except CloudError:
            return None
