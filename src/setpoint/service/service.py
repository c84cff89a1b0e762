"""What the API asks of the service: who is calling, a look at a stack, or an order for one."""

import asyncio
import contextvars
import hashlib
import inspect
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from typing import TypeVar, cast
from weakref import WeakValueDictionary

import structlog
from cachetools import TTLCache

from setpoint.cloud.connect import log_in
from setpoint.cloud.tenants import Caller
from setpoint.engine.operations.orders import Desk
from setpoint.engine.reading import Setting
from setpoint.engine.stacks import Stacks
from setpoint.engine.views.survey import Offline
from setpoint.model.cloud import Cloud
from setpoint.model.orders import Deed, InProgress, NotNow, Order, TooManyStacks
from setpoint.model.records import RootStack, Verb
from setpoint.model.values import Json
from setpoint.service.admission import require_room
from setpoint.service.queue import Queue
from setpoint.service.site import Site
from setpoint.store.store import is_url
from setpoint.template.limits import enforcing

T = TypeVar("T")

_THREADS = 64
_THREADS_PER_PROJECT = 6
_KEYSTONE_THREADS = 16
_MOST_ORDERS = 100


class Service:
    def __init__(self, site: Site) -> None:
        self.site, self.store, self.settings = site, site.store, site.settings
        if is_url(site.settings.location):
            from setpoint.service.shared_queue import SharedQueue

            self.queue: Queue = SharedQueue(site)
        else:
            self.queue = Queue(site)
        self._threads = ThreadPoolExecutor(_THREADS, "request")
        # Not the loop's own few threads, which guests, the sweep and /healthz need while Keystone hangs.
        self._keystone = ThreadPoolExecutor(_KEYSTONE_THREADS, "keystone")
        self._turns: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._callers: TTLCache[bytes, Caller] = TTLCache(10_000, site.settings.token_cache_seconds)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        working = asyncio.create_task(self.queue.run())
        try:
            yield
        finally:
            await asyncio.to_thread(self.queue.attendant.stop)
            working.cancel()
            await asyncio.wait([working], timeout=5)
            for threads in (self._threads, self._keystone):
                threads.shutdown(wait=False, cancel_futures=True)

    async def identify(self, token: str) -> Caller | None:
        digest = hashlib.sha256(token.encode(errors="replace")).digest()
        if (caller := self._callers.get(digest)) is None:
            loop = asyncio.get_running_loop()
            if caller := await loop.run_in_executor(self._keystone, self.site.tenants.identify, token):
                self._callers[digest] = caller
        return None if caller is None or caller.access.will_expire_soon(0) else caller

    async def aside(self, project_id: str, work: Callable[[], T]) -> T:
        """Run what blocks or computes, within the tenants' limits. A project takes only a few threads."""
        turn = self._turns.setdefault(project_id, asyncio.Semaphore(_THREADS_PER_PROJECT))
        with enforcing(self.settings.limits_for(project_id)):
            context = contextvars.copy_context()
        async with turn:
            return await asyncio.get_running_loop().run_in_executor(self._threads, context.run, work)

    def roots(self, *, living: bool = False, **equal: str | None) -> list[RootStack]:
        """This cloud's stacks, each with the status that its waiting orders promise. It blocks."""
        own, shown = self.site.tenants.own, self.store.orders.shown()
        roots = self.store.roots(living=living, region=own.region, **equal)
        confined = equal.get("project_id") or equal.keys() == {"id"}  # A bare id comes from an earlier look.
        if not confined and any(root.auth_url != own.auth_url for root in roots):
            addresses = self.store.queries.addresses(own)
            roots = [root for root in roots if root.auth_url in addresses]
        for root in roots:
            root.show(shown.get((root.id, "")))
        return roots

    def glance(self, caller: Caller, root: RootStack) -> Setting:
        """A stack as it is stored, with no login and so no cloud. It blocks."""
        site, shown = self.site, self.store.orders.shown()
        setting = Stacks(
            site.store, cast(Cloud, Offline(caller.login)), site.catalog, site.pace, venue=site.settings.venue
        ).look_at(root)
        setting.tree.show(shown)
        return setting

    async def look(
        self, caller: Caller, stack: RootStack | str, work: Callable[[Setting], Awaitable[T]]
    ) -> T:
        """Run `work` aside, logged in as the caller, on a root stack or on a name in the caller's project.

        For a name that is free, the root is a new one that is not stored. The caller's right to see a root
        of another project must have been checked, and the stack's own grant is then used.
        """
        site = self.site

        async def visit() -> T:
            grant = None if self._is_home(caller, stack) else self._grant_of(stack)
            settings = site.tenants.settings_under(grant) if grant else site.tenants.settings_for(caller)
            async with log_in(settings) as cloud:
                stacks, shown = (
                    Stacks(site.store, cloud, site.catalog, site.pace, venue=site.settings.venue),
                    site.store.orders.shown(),
                )
                setting = stacks.look_at(stacks.root(stack) if isinstance(stack, str) else stack)
                setting.tree.show(shown)
                return await work(setting)

        return await self.aside(caller.login.project_id, lambda: asyncio.run(visit()))

    async def order(
        self, caller: Caller, stack: RootStack | str, ask: Callable[[Desk], Order | Awaitable[Order]]
    ) -> Order:
        """Store the order that `ask` gets from the desk. Once this returns, it will be carried out."""

        async def post(setting: Setting) -> Order:
            root, desk = setting.tree.root, Desk(setting)
            is_new = isinstance(stack, str)
            if (
                is_new
                and len(self.roots(living=True, project_id=root.project_id))
                >= self.settings.stacks_per_project
            ):
                raise TooManyStacks(
                    f"The project has reached its limit of {self.settings.stacks_per_project} stacks."
                )
            if root.deleted_at:
                raise NotNow(f"Stack {root.name} has been deleted.")
            if self.store.orders.count(root.key) >= _MOST_ORDERS:
                raise InProgress(f"Stack {root.name} has {_MOST_ORDERS} requests waiting already.")
            order = await asked if inspect.isawaitable(asked := ask(desk)) else asked
            # Planning takes a while, and an update must not supersede a deletion that came meanwhile.
            if order.deed is Deed.CHANGE and any(now.verb is Verb.DELETE for now in self.roots(id=root.id)):
                raise NotNow(f"Stack {root.name} cannot be updated while it is being deleted.")
            require_room(self.store, root, order, is_new=is_new)
            order.request_id = structlog.contextvars.get_contextvars().get("request_id", "")
            if self._is_home(caller, stack):
                order.grant = self._grant_for(caller, root)
                if order.details.get("acts_later") and order.grant and "trust_id" not in order.grant:
                    raise NotNow(
                        "A scaling policy acts when you are not there, which takes a trust, and Keystone "
                        "gives none for this login. Log in with a password instead."
                    )
            elif self.store.orders.grant(root.id) is None and not self.store.orders.of(root.key):
                raise NotNow(
                    "The service has no leave to act for this stack. Update it as a member of its project."
                )
            try:
                self.store.orders.post(root, order, is_new=is_new)
            except BaseException:
                if order.grant:
                    self.site.tenants.revoke(order.grant)
                raise
            return order

        order = await self.look(caller, stack, post)
        await self.queue.nudge(order.stack_key)
        return order

    async def settled(self, order: Order, seconds: float) -> bool:
        """Wait a little for an order to have been carried out."""
        deadline, pause = time.monotonic() + seconds, 0.01
        while any(
            each.id == order.id for each in await asyncio.to_thread(self.store.orders.of, order.stack_key)
        ):
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(pause := min(pause * 1.5, 0.25))
        return True

    @staticmethod
    def _is_home(caller: Caller, stack: RootStack | str) -> bool:
        return isinstance(stack, str) or stack.project_id == caller.login.project_id

    def _grant_of(self, stack: RootStack | str) -> Json:
        return None if isinstance(stack, str) else self.store.orders.grant(stack.id)

    def _grant_for(self, caller: Caller, root: RootStack) -> Json:
        """None if the stack's own will do. Work never runs with roles that its caller lacks."""
        own, login = self.store.orders.grant(root.id), caller.login
        same = (
            own
            and "trust_id" in own
            and (own["user_id"], own["roles"]) == (login.user_id, sorted(login.roles))
        )
        # An order that waits may be about to replace it, and a failure may have been for want of it.
        replaced = any(each.grant and each.deed is Deed.CHANGE for each in self.store.orders.of(root.key))
        if same and not replaced and not root.state.endswith("FAILED"):
            return None
        return self.site.tenants.delegate(caller)
