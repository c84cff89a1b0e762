"""The service without its API, in the test's own loop."""

import asyncio
import contextlib

from setpoint.engine.operations.orders import Terms
from setpoint.engine.views import reports
from setpoint.service.service import Service
from setpoint.service.settings import Settings
from setpoint.service.site import SERVICE_PACE, open_site
from tests.support.rig import SANDBOX, STACK, bundle
from tests.support.states import migrated_state


class Tenant:
    """Gives orders for one stack."""

    def __init__(self, service, caller, name=STACK):
        self.service, self.caller, self.name = service, caller, name

    @property
    def root(self):
        return self.service.roots(name=self.name, project_id=self.caller.login.project_id)[-1]

    @property
    def resources(self):
        return {row["resource_name"]: row for row in reports.resources_report(self.service.store, self.root)}

    def states(self):
        return {name: row["resource_status"] for name, row in self.resources.items()}

    def ids(self):
        return {name: row["physical_resource_id"] for name, row in self.resources.items()}

    async def create(self, source, **terms):
        return await self.service.order(
            self.caller, self.name, lambda desk: desk.create(_bundle(source), Terms(**terms))
        )

    async def update(self, source, **terms):
        return await self.order(lambda desk: desk.update(_bundle(source), Terms(**terms)))

    async def order(self, ask):
        return await self.service.order(self.caller, self.root, ask)

    async def ends(self, ordering, state=None):
        order = await ordering if asyncio.iscoroutine(ordering) else ordering
        assert await self.service.settled(order, 60)
        assert state in (None, self.root.state), self.root.reason
        return order


def _bundle(source):
    return bundle(source) if isinstance(source, dict) else source


@contextlib.asynccontextmanager
async def running_service(sandbox, folder, pace=SANDBOX, **settings):
    if not settings.keys() & {"state", "key_file"}:
        migrated_state(folder)
    usual = {"state": str(folder / "state.db"), "key_file": str(folder / "state.db.key")}
    site = await open_site(
        Settings(**usual | settings), sandbox.cloud_config("service"), pace or SERVICE_PACE
    )
    with site.store:
        service = Service(site)
        async with service.running():
            yield service


async def tenant(service, sandbox, user="demo", name=STACK):
    return Tenant(service, await service.identify(sandbox.token(user)), name)


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (found := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return found
