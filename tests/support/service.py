"""The service without its API, in the test's own loop."""

import asyncio
import contextlib

from setpoint.engine.operations import apply, cancel, delete, restore, take_snapshot
from setpoint.engine.views import reports
from setpoint.model.operations import Cancel, StackOptions
from setpoint.service.context import SERVICE_PACE, open_context
from setpoint.service.service import Service
from setpoint.service.settings import Settings
from tests.support.rig import SANDBOX, STACK, bundle
from tests.support.states import migrated_state


class Tenant:
    """Submits operations for one stack."""

    def __init__(self, service, caller, name=STACK):
        self.service, self.caller, self.name = service, caller, name

    @property
    def root(self):
        root = self.service.roots(name=self.name, project_id=self.caller.login.project_id)[-1]
        return self.service.read_stored(self.caller, root).tree.root

    @property
    def resources(self):
        return {row["resource_name"]: row for row in reports.resources_report(self.service.store, self.root)}

    def states(self):
        return {name: row["resource_status"] for name, row in self.resources.items()}

    def ids(self):
        return {name: row["physical_resource_id"] for name, row in self.resources.items()}

    async def create(self, source, adopted=None, **options):
        arguments = _bundle(source), StackOptions(**options), adopted
        return await self.service.submit(
            self.caller, self.name, lambda it: apply.admit_create(it, *arguments)
        )

    async def update(self, source, **options):
        return await self.submit(apply.admit_update, _bundle(source), StackOptions(**options))

    async def delete(self, target=""):
        return await self.submit(delete.admit, target)

    async def cancel(self, rollback):
        action = Cancel(rollback, drain=not rollback)
        return await self.submit(
            lambda it: cancel.admit(it.tree.operation, it.tree.root, action, as_in_heat=True)
        )

    async def restore(self):
        return await self.submit(lambda it: restore.admit(it, next(take_snapshot.snapshots_of(it))))

    async def submit(self, admit, *arguments, **options):
        return await self.service.submit(self.caller, self.root, lambda it: admit(it, *arguments, **options))

    async def ends(self, submitting, state=None):
        operation = await submitting if asyncio.iscoroutine(submitting) else submitting
        assert await self.service.wait_for(operation, 60)
        assert state in (None, self.root.state), self.root.reason
        return operation


def _bundle(source):
    return bundle(source) if isinstance(source, dict) else source


@contextlib.asynccontextmanager
async def running_service(sandbox, folder, pace=SANDBOX, **settings):
    if not settings.keys() & {"state", "key_file"}:
        migrated_state(folder)
    usual = {"state": str(folder / "state.db"), "key_file": str(folder / "state.db.key")}
    context = await open_context(
        Settings(**usual | settings), sandbox.cloud_config("service"), pace or SERVICE_PACE
    )
    with context.store:
        service = Service(context)
        async with service.running():
            yield service


async def tenant(service, sandbox, user="demo", name=STACK):
    return Tenant(service, await service.identify(sandbox.token(user)), name)


async def until(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not (found := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return found
