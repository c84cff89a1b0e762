"""For tests of the services that `lab up --with` adds."""

import contextlib

import pytest

from setpoint.sandbox import services
from setpoint.sandbox.neutron.extensions import EXTENSIONS
from tests.support.rig import CATALOG

_SANDBOX_SERVICES = {
    {"alarming": "alarm"}.get(name, name) for service in services.CATALOG for name in service.catalog
}


def absent_from_sandbox(*type_names):
    """The first service or Neutron extension that these types need and the sandbox lacks, or None."""
    for kind in filter(None, map(CATALOG.get, type_names)):
        if kind.service and kind.service not in _SANDBOX_SERVICES:
            return kind.service
        if kind.extension and kind.extension not in EXTENSIONS:
            return kind.extension
    return None


@contextlib.asynccontextmanager
async def needing(rig, service):
    """Gives the service's API. The stack is destroyed afterwards, since the lab's fixture cannot empty it."""
    async with rig.cloud() as cloud:
        if not cloud.offers(service):
            pytest.skip(f"the lab has no {service} service; see docs/development/lab-services.md")
        yield cloud.service(service)
    if any(not root.deleted_at for root in rig.store.roots()):
        await rig.destroy()
