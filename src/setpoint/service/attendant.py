"""Works through each stack's orders, in a thread and a loop of its own so that no stack can stall another."""

import asyncio
import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import replace

import structlog

from setpoint.cloud.connect import log_in
from setpoint.engine.operations.fulfilment import give_up
from setpoint.engine.stacks import Stacks
from setpoint.model.cloud import CloudError
from setpoint.model.orders import Order
from setpoint.model.problems import InvalidInput
from setpoint.model.records import RootStack
from setpoint.model.values import Json
from setpoint.service.site import Site
from setpoint.store.errors import StoreError
from setpoint.store.locks import Lock
from setpoint.template.limits import enforcing

log = structlog.get_logger(__name__)

_MOST_STARTS = 10
"""An order that has outlived so many owners may be what ends them."""
_LOGIN_PATIENCE = 3600
_SHUTDOWN = "the worker is shutting down"


class Attendant:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._mutex = threading.Lock()
        self._attending: dict[str, Future[None]] = {}
        self._again: set[str] = set()
        self._by_project: Counter[str] = Counter()
        self._stoppers: dict[str, Callable[[], object]] = {}
        self._stopping = False
        self.ended: Counter[tuple[str, str]] = Counter()
        """How many orders of each deed have ended in each way."""

    @property
    def keys(self) -> frozenset[str]:
        with self._mutex:
            return frozenset(self._attending)

    def attend(self, key: str) -> Future[None] | None:
        """None if it is being attended here already, or there is no room. The next sweep then offers it."""
        with self._mutex:
            if key in self._attending:
                self._again.add(key)
            elif not self._stopping and len(self._attending) < self._site.settings.operations:
                done = self._attending[key] = Future()
                done.set_running_or_notify_cancel()
                threading.Thread(target=self._in_thread, args=(key, done), daemon=True).start()
                return done
        return None

    def stop(self) -> None:
        """Record what is in flight, and leave every order for the next owner."""
        with self._mutex:
            self._stopping, running = True, list(self._attending.values())
            for stop in self._stoppers.values():
                stop()
        wait(running, self._site.settings.shutdown_seconds)

    def _in_thread(self, key: str, done: Future[None]) -> None:
        while True:
            try:
                asyncio.run(self._work_through(key))
            except (StoreError, CloudError) as error:
                log.warning("an order is put off", reason=str(error))
            except Exception:
                log.exception("an order is put off")
            with self._mutex:
                if key not in self._again or self._stopping:
                    del self._attending[key]
                    return done.set_result(None)
                self._again.remove(key)

    async def _work_through(self, key: str) -> None:
        store = self._site.store
        # Asked again once the lock is free, since whoever posted an order meanwhile found it taken.
        while not self._stopping and (waiting := store.orders.of(key)):
            with self._room_for(waiting[0]) as room:
                if not room or not (lock := store.lock(key)).acquire():
                    return
                try:
                    while not self._stopping and (orders := store.orders.of(key)):
                        await self._fulfil(orders[0], lock)
                finally:
                    lock.release()

    @contextlib.contextmanager
    def _room_for(self, order: Order) -> Iterator[bool]:
        project = self._root_of(order).project_id
        with self._mutex:
            self._by_project[project] += 1
            room = self._by_project[project] <= self._site.settings.operations_per_project
        try:
            yield room
        finally:
            with self._mutex:
                self._by_project -= Counter([project])

    def _root_of(self, order: Order) -> RootStack:
        return self._site.store.roots(id=order.root_id)[0]

    async def _fulfil(self, order: Order, lock: Lock) -> None:
        store, root = self._site.store, self._root_of(order)
        structlog.contextvars.bind_contextvars(
            request_id=order.request_id, stack_id=root.id, project_id=root.project_id, deed=order.deed.value
        )
        former, began = store.orders.grant(root.id), time.monotonic()
        log.info("an order is taken over" if order.starts else "an order begins")
        if refusal := await self._carry_out(root, lock, order, order.grant or former):
            await give_up(store, root, lock, order, refusal)
        waiting, ended = store.orders.of(root.key), self._root_of(order)
        if all(each.id != order.id for each in waiting):
            log.info("an order has ended", status=ended.state, seconds=round(time.monotonic() - began, 3))
            with self._mutex:
                self.ended[order.deed.value, ended.status.value] += 1
            needed = [store.orders.grant(root.id), *(each.grant for each in waiting)]
            for grant in [former] if former == order.grant else [former, order.grant]:
                if grant and grant not in needed:
                    self._site.tenants.revoke(grant)

    async def _carry_out(self, root: RootStack, lock: Lock, order: Order, grant: Json) -> str | None:
        """The reason, if it cannot be."""
        site = self._site
        if root.deleted_at:
            return "The stack has been deleted."
        if order.starts >= _MOST_STARTS:
            return f"Given up, after {order.starts} workers ended while they ran it."
        if grant is None:
            return "The service has no leave to act for this stack. Update it as a member of its project."
        async with contextlib.AsyncExitStack() as contexts:
            try:
                cloud = await contexts.enter_async_context(log_in(site.tenants.settings_under(grant)))
            except (InvalidInput, CloudError) as error:
                if isinstance(error, InvalidInput) or time.time() - order.created_at > _LOGIN_PATIENCE:
                    return f"Cannot act for the user: {error}"
                raise
            contexts.enter_context(enforcing(site.settings.limits_for(root.project_id)))
            venue = replace(
                site.settings.venue, signal_url=order.signal_url or site.settings.venue.signal_url
            )
            stacks = Stacks(site.store, cloud, site.catalog, site.pace, venue=venue)
            fulfilment = await contexts.enter_async_context(stacks.fulfilling(root, lock, order))
            contexts.enter_context(self._stoppable(root.key, lambda: fulfilment.put_off(_SHUTDOWN)))
            await fulfilment.run()
        return None

    @contextlib.contextmanager
    def _stoppable(self, key: str, stop: Callable[[], None]) -> Iterator[None]:
        loop = asyncio.get_running_loop()
        with self._mutex:
            self._stoppers[key] = lambda: loop.call_soon_threadsafe(stop)
            if self._stopping:
                stop()
        try:
            yield
        finally:
            with self._mutex:
                del self._stoppers[key]
