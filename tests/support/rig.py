"""The real engine, store and HTTP client, pointed at the sandbox or the lab."""

import asyncio
import contextlib
import json
from collections import Counter
from functools import partial

from setpoint.cloud.pace import RequestPace
from setpoint.engine.operations import adoption, edits, protect
from setpoint.engine.operations.queue import Locking
from setpoint.engine.preflight.requests import Request
from setpoint.engine.runtime.pace import Pace
from setpoint.engine.stacks import Stacks
from setpoint.engine.state.tree import Tree
from setpoint.engine.views import reports
from setpoint.model.bundle import Bundle
from setpoint.model.callbacks import CallbackConfig
from setpoint.resources.catalog import Catalog
from setpoint.store.store import Store
from tests.support.logins import Logins
from tests.support.states import migrated_state
from tests.support.tap import Tap

STACK = "test"
SANDBOX = Pace(
    first_poll=0.002,
    slowest_poll=0.05,
    busy=0.3,
    blocked=0.05,
    late_landing=0,
    store_poll=0.02,
    shortest_park=0.2,
    recovery=1,
    after_failure=0.1,
)
LAB = Pace(busy=20, late_landing=3)
CATALOG = Catalog()
LISTINGS = {
    "server": ("compute", "/servers/detail", "servers"),
    "server_group": ("compute", "/os-server-groups", "server_groups"),
    "keypair": ("compute", "/os-keypairs", "keypairs"),
    "floatingip": ("network", "/floatingips", "floatingips"),
    "port": ("network", "/ports", "ports"),
    "router": ("network", "/routers", "routers"),
    "subnet": ("network", "/subnets", "subnets"),
    "network": ("network", "/networks", "networks"),
    "security_group": ("network", "/security-groups", "security_groups"),
    "volume": ("volume", "/volumes/detail", "volumes"),
}


def template(resources, **sections):
    return {"heat_template_version": "wallaby", "resources": resources, **sections}


def bundle(resources, *, files=None, environment=None, values=None, **sections):
    """`files` maps names to templates or text, `values` gives the parameters', and the rest are sections."""
    documents = {"main.yaml": template(resources, **sections), **(files or {})}
    documents |= {"env.yaml": environment} if environment else {}
    texts = {
        f"file:///{name}": doc if isinstance(doc, str) else json.dumps(doc) for name, doc in documents.items()
    }
    return Bundle("file:///main.yaml", texts, ["file:///env.yaml"] if environment else [], values or {})


def actions(plan):
    return {change.resource: change.action.value for change in plan.changes}


class Rig:
    """Each method is one command, with a connection of its own. A template is a `Bundle` or its resources."""

    def __init__(self, config, folder, sandbox=None):
        self.config, self.sandbox = config, sandbox
        self.pace = SANDBOX if sandbox else LAB
        self.cloud_pace = RequestPace(timeout=5, backoff=0.001) if sandbox else RequestPace()
        self.state = migrated_state(folder)
        self.store = Store(self.state)
        self.tap = Tap()
        self.callback_config, self.while_owning = CallbackConfig(), contextlib.nullcontext
        self.locking = Locking(supersede=True)
        self.listings = {}
        """Further kinds for `inventory`: the service, path and key of each one's listing, and any query."""
        self._logins = Logins()

    @contextlib.asynccontextmanager
    async def cloud(self):
        async with self._logins.connect(self.config, self.cloud_pace) as cloud:
            yield cloud

    @contextlib.asynccontextmanager
    async def stacks(self):
        async with self.cloud() as cloud:
            stacks = Stacks(
                self.store,
                self.tap.around(cloud),
                CATALOG,
                self.pace,
                None,
                self.callback_config,
                self.while_owning,
            )
            stacks.locking = self.locking
            yield stacks

    async def propose(self, source, stack=STACK, **options):
        async with self.stacks() as stacks:
            return await stacks.plan(_request(stack, source, options))

    async def plan(self, source, **options):
        return (await self.propose(source, **options)).plan

    async def attempt(self, source, stack=STACK, **options):
        """`up --yes`, or `destroy --yes` for None. The result is None if there was nothing to do."""
        async with self.stacks() as stacks:
            proposal = await stacks.plan(_request(stack, source, options))
            self.last_plan = proposal.plan
            return await stacks.apply(proposal, lambda plan: True) if proposal.needed else None

    async def up(self, source, **options):
        """It must succeed. Gives the plan that was applied."""
        result = await self.attempt(source, **options)
        assert result is None or result.succeeded, result
        return self.last_plan

    async def destroy(self, stack=STACK):
        return await self.up(None, stack=stack)

    async def call(self, command, *arguments, **options):
        async with self.stacks() as stacks:
            return await getattr(stacks, command)(STACK, *arguments, **options)

    async def edit(self, name, *arguments):
        prepare = getattr(next(each for each in (adoption, edits, protect) if hasattr(each, name)), name)

        def confirm(plan):
            self.last_plan = plan
            return True

        return await self.call(
            "edit", lambda engine: prepare(engine, *arguments), confirm, may_start=name == "adopt"
        )

    async def outputs(self):
        return {output.name: output.value for output in await self.call("outputs")}

    async def killed(self, command, when):
        """Run a command until `when(request, phase)` is true, and drop it there as `kill -9` would.

        True if it was killed. The phase is "before" or "after" the cloud acts.
        """
        task = asyncio.ensure_future(command)
        self.tap.watcher = partial(_kill_when, task, when)
        try:
            await asyncio.wait([task])
        finally:
            self.tap.watcher = None
        if not task.cancelled():
            task.result()
        return task.cancelled()

    def root(self, stack=STACK):
        return self.store.roots(name=stack)[-1]

    def instance(self, path):
        """The current one as it is stored, or None."""
        roots = self.store.roots(name=STACK)
        return next(iter(Tree(self.store.read_stack(roots[-1])).at(path)), None) if roots else None

    def status(self):
        return reports.stack_report(self.store, self.root())

    def resources(self):
        return {row["resource_name"]: row for row in reports.resources_report(self.store, self.root())}

    def ids(self):
        return {name: row["physical_resource_id"] for name, row in self.resources().items()}

    def states(self):
        return {name: row["resource_status"] for name, row in self.resources().items()}

    def events(self, name=None):
        events = reports.events_report(self.store, self.root())
        return [event for event in events if name in (None, event["resource_name"])]

    async def request(self, service, method, path, body=None, version=None, headers=None):
        """A request behind the stack's back."""
        async with self.cloud() as cloud:
            if headers:
                return await api(cloud, service).exchange(method.upper(), path, headers=headers, body=body)
            send = getattr(api(cloud, service), method)
            return await send(path, *([] if body is None else [body]), version=version)

    async def inventory(self):
        """All that the project owns, by kind and id."""
        async with self.cloud() as cloud:

            async def listing(service, path, key, query=None):
                if query is None and service == "network":
                    query = {"project_id": cloud.login.project_id}
                if key is None:
                    items = await api(cloud, service).get(path, query) or []
                else:
                    items = await api(cloud, service).listing(path, key, query)
                items = [item["keypair"] if key == "keypairs" else item for item in items]
                return {_identity(item): item for item in items if item.get("name") != "default"}

            # An administrator's project is shared with other tests, so only what the test names is counted.
            kinds = (
                self.listings if self.listings and "admin" in cloud.login.roles else LISTINGS | self.listings
            )
            return dict(
                zip(kinds, await asyncio.gather(*(listing(*at) for at in kinds.values())), strict=True)
            )

    async def census(self):
        return Counter({kind: len(items) for kind, items in (await self.inventory()).items()})

    async def eventually(self, probe, expected=True):
        """For what the cloud does in its own time, such as deleting a server's volumes."""
        for _ in range(300):
            if (found := await probe()) == expected:
                break
            await asyncio.sleep(self.pace.first_poll)
        assert found == expected


def api(cloud, service):
    return cloud.service("block-storage" if service == "volume" else service)


def _identity(item):
    own = (
        value
        for key, value in item.items()
        if key in ("alarm_id", "qos_specs_id", "uuid") or key.endswith("_ref")
    )
    return item.get("id") or next(own, None) or item.get("name") or json.dumps(item, sort_keys=True)


def _request(stack, source, options):
    return Request(stack, bundle(source) if isinstance(source, dict) else source, **options)


async def _kill_when(task, when, request, phase):
    if task.cancelling() or when(request, phase):
        task.cancel()
        await asyncio.Future()
