"""What every part of a running service shares."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from setpoint.cloud.connect import log_in
from setpoint.cloud.settings import load_settings
from setpoint.cloud.tenants import Tenants
from setpoint.engine.runtime.pace import Pace
from setpoint.engine.stack_keys import choose_region
from setpoint.model.resource_type import TypeCatalog
from setpoint.resources.catalog import Catalog
from setpoint.service.policy import Principal
from setpoint.service.settings import Settings
from setpoint.service.site import Site, read_site
from setpoint.store.store import Store

# Hundreds of operations may be running at once.
SERVICE_PACE = Pace(store_poll=0.5)


@dataclass(frozen=True)
class ServiceContext:
    settings: Settings
    store: Store
    tenants: Tenants
    catalog: TypeCatalog
    pace: Pace
    site: Site

    def identify(self, token: str) -> Principal | None:
        """The caller that a token belongs to, if it is valid. It blocks."""
        caller = self.tenants.identify(token)
        return self.site.policy.principal(caller) if caller else None


async def open_context(
    settings: Settings, config: Mapping[str, Any] | None = None, pace: Pace = SERVICE_PACE
) -> ServiceContext:
    """Log in and open the state. `config` is a clouds.yaml entry that replaces the user's own settings."""
    site = read_site(settings, catalog := Catalog())
    own = load_settings(settings.os_cloud or None, config)
    async with log_in(own) as cloud:
        login = cloud.login
    store = settings.open_store()
    store.check_key()
    if login.other_regions:
        login = replace(login, region=choose_region(login, store.roots(living=True)), other_regions=())
    tenants = Tenants(own, login)
    tenants.heat_logins = partial(store.site.get, "heat logins", login.region)
    return ServiceContext(settings, store, tenants, catalog, pace, site)
