"""What the API asks of the service: who is calling, to read a stack, or to submit an operation."""

import asyncio
import contextvars
import hashlib
import inspect
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import TypeVar, cast
from weakref import WeakValueDictionary

import structlog
from cachetools import TTLCache

from setpoint.cloud.connect import log_in
from setpoint.cloud.tenants import Caller
from setpoint.engine.operations.importing.shared_ownership import check_heat
from setpoint.engine.operations.submission import check_operation, check_stack
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.stacks.reading import StackReader
from setpoint.engine.views.stack_view import Offline
from setpoint.model.cloud import Cloud
from setpoint.model.operations import Apply, Operation, UpdateNested
from setpoint.model.polling import poll_interval
from setpoint.model.records import RootStack
from setpoint.service.context import ServiceContext
from setpoint.service.policy import Principal
from setpoint.service.relay import relaying
from setpoint.service.scheduler import Scheduler
from setpoint.service.trusts import trust_for
from setpoint.store.errors import Duplicate
from setpoint.store.store import is_url
from setpoint.template.limits import enforcing

T = TypeVar("T")

_THREADS = 64
_THREADS_PER_PROJECT = 6
_KEYSTONE_THREADS = 16


class Service:
    def __init__(self, context: ServiceContext) -> None:
        self.context, self.store, self.settings = context, context.store, context.settings
        if is_url(context.settings.location):
            from setpoint.service.postgresql_scheduler import PostgresqlScheduler

            self.scheduler: Scheduler = PostgresqlScheduler(context)
        else:
            self.scheduler = Scheduler(context)
        self._threads = ThreadPoolExecutor(_THREADS, "request")
        # Not the loop's own few threads, which guests, dispatching and /healthz need while Keystone hangs.
        self._keystone = ThreadPoolExecutor(_KEYSTONE_THREADS, "keystone")
        self._turns: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._callers: TTLCache[bytes, Principal] = TTLCache(10_000, context.settings.token_cache_seconds)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        own = self.context.tenants.own
        with suppress(Duplicate):  # Another process has just started too.
            await asyncio.to_thread(self.store.site.set, "trustee", own.region, own.user_id)
        async with relaying(self.context), self._working():
            yield

    @asynccontextmanager
    async def _working(self) -> AsyncIterator[None]:
        working = asyncio.create_task(self.scheduler.run())
        try:
            yield
        finally:
            await asyncio.to_thread(self.scheduler.worker.stop)
            working.cancel()
            await asyncio.wait([working], timeout=5)
            for threads in (self._threads, self._keystone):
                threads.shutdown(wait=False, cancel_futures=True)

    async def identify(self, token: str) -> Principal | None:
        digest = hashlib.sha256(token.encode(errors="replace")).digest()
        if (caller := self._callers.get(digest)) is None:
            loop = asyncio.get_running_loop()
            if caller := await loop.run_in_executor(self._keystone, self.context.identify, token):
                self._callers[digest] = caller
        return None if caller is None or caller.expires_at < time.time() else caller

    async def run_in_pool(self, project_id: str, work: Callable[[], T]) -> T:
        """Run blocking work in a thread, under the project's limits. Each project gets only a few threads."""
        turn = self._turns.setdefault(project_id, asyncio.Semaphore(_THREADS_PER_PROJECT))
        with enforcing(self.settings.limits_for(project_id)):
            context = contextvars.copy_context()
        async with turn:
            return await asyncio.get_running_loop().run_in_executor(self._threads, context.run, work)

    def roots(self, *, living: bool = False, **equal: str | None) -> list[RootStack]:
        """This cloud's stacks, without the statuses that their queued operations promise. It blocks."""
        own = self.context.tenants.own
        roots = self.store.roots(living=living, region=own.region, **equal)
        confined = equal.get("project_id") or equal.keys() == {"id"}  # A bare id comes from an earlier query.
        if not confined and any(root.auth_url != own.auth_url for root in roots):
            addresses = self.store.queries.addresses(own)
            roots = [root for root in roots if root.auth_url in addresses]
        return roots

    def read_stored(self, caller: Caller, root: RootStack) -> EngineContext:
        """A stack as it is stored, only to be shown: there is no login, and so no cloud. It blocks."""
        return self._read(self._reader(cast(Cloud, Offline(caller.login))), root, to_show=True)

    def _reader(self, cloud: Cloud) -> StackReader:
        context = self.context
        return StackReader(self.store, cloud, context.catalog, context.pace, self.settings.callback_config)

    def _read(self, stacks: StackReader, root: RootStack, *, to_show: bool = False) -> EngineContext:
        """The whole stack, with the statuses that its queued operations promise."""
        with self.store.one_moment():
            shown = self.store.operations.pending_statuses(root.id)
            engine = stacks.context_for(root, to_show=to_show and not shown)
        engine.tree.show(shown)
        return engine

    async def with_stack(
        self, caller: Caller, stack: RootStack | str, work: Callable[[EngineContext], Awaitable[T]]
    ) -> T:
        """Run `work` in the pool, as the caller, on a root stack or on a name in the caller's project.

        For a name that is free, the root is a new one that is not stored. The caller's right to see a root of
        another project must have been checked, and the stack's own trust is then used if it works.
        """
        context = self.context

        async def visit() -> T:
            foreign = (
                isinstance(stack, RootStack) and stack.project_id != caller.login.project_id and stack.id
            )
            trust = context.store.operations.trust(foreign) if foreign else None
            if context.tenants.is_usable(trust):
                login = log_in(context.tenants.settings_under(trust))
            else:
                visiting = stack.project_id if isinstance(stack, RootStack) else None
                login = log_in(context.tenants.settings_for(caller), visiting=visiting)
            async with login as cloud:
                stacks = self._reader(cloud)
                return await work(self._read(stacks, stacks.root(stack) if isinstance(stack, str) else stack))

        return await self.run_in_pool(caller.login.project_id, lambda: asyncio.run(visit()))

    async def submit(
        self,
        caller: Principal,
        stack: RootStack | str,
        admit: Callable[[EngineContext], Operation | Awaitable[Operation]],
    ) -> Operation:
        """Store the operation that `admit` gives. Once this returns, it will be run."""
        store, is_new = self.store, isinstance(stack, str)

        async def admit_and_store(engine: EngineContext) -> Operation:
            root = engine.tree.root
            check_stack(store, root, is_new=is_new, most_stacks=self.settings.stacks_per_project)
            operation = await admitted if inspect.isawaitable(admitted := admit(engine)) else admitted
            check_operation(store, root, operation, is_new=is_new)
            await check_heat(engine, operation)
            operation.request_id = structlog.contextvars.get_contextvars().get("request_id", "")
            operation.entry.user, operation.entry.origin = caller.user_name, "the API"
            operation.user_id = caller.login.user_id
            if isinstance(operation.action, Apply | UpdateNested):
                operation.forbidden_types = self._forbidden_types(caller)
            operation.signal_url = engine.callback_config.signal_url
            operation.trust = trust_for(self.context, caller, root, operation)
            try:
                store.operations.submit(root, operation, is_new=is_new)
            except BaseException:
                if operation.trust:
                    self.context.tenants.revoke(operation.trust)
                raise
            return operation

        operation = await self.with_stack(caller, stack, admit_and_store)
        await self.scheduler.notify()
        return operation

    def _forbidden_types(self, caller: Principal) -> list[str]:
        removes = self.context.site.environments.removes
        return [name for name in self.context.catalog.names() if removes(name) or not caller.may_use(name)]

    async def wait_for(self, operation: Operation, seconds: float) -> bool:
        """Wait for an operation to end. Returns False if it has not after this many seconds."""
        began = time.monotonic()
        while operation.id in await asyncio.to_thread(self.store.operations.ids, operation.stack_key):
            if (waited := time.monotonic() - began) > seconds:
                return False
            await asyncio.sleep(poll_interval(waited, 0.01, 0.25))
        return True
