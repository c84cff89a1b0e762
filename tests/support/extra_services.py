"""For tests of the services that `lab up --with` adds."""

import contextlib

import pytest


@contextlib.asynccontextmanager
async def needing(rig, service):
    """Gives the service's API. The stack is destroyed afterwards, since the lab's fixture cannot empty it."""
    async with rig.cloud() as cloud:
        if not cloud.offers(service):
            pytest.skip(f"the lab has no {service} service; see docs/lab-services.md")
        yield cloud.service(service)
    if any(not root.deleted_at for root in rig.store.roots()):
        await rig.destroy()
