"""Reconciles each resource in a task of its own, whenever the resource changes or a wait ends."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field

from setpoint.hosts.conditions import Kind, Wait
from setpoint.hosts.spec import EvictionSpec
from setpoint.hosts.status import EvictionStatus, HostStatus
from setpoint.hosts.steps import smoke
from setpoint.hosts.steps.evict import evict
from setpoint.model.cloud import Cloud
from setpoint.model.problems import SetpointError
from setpoint.operator.admission import is_waiting, running_evictions
from setpoint.operator.cluster import EVICTIONS, HYPERVISORS, Body, Cluster
from setpoint.operator.discovery import follow_node
from setpoint.operator.disruption import hold_node
from setpoint.operator.hypervisors import HypervisorPass, is_dormant, spec_of
from setpoint.operator.lease import Lease, LeaseLost
from setpoint.operator.nodes import NODES
from setpoint.operator.settings import Settings
from setpoint.operator.statuses import write_status

_PASSES_AT_ONCE = 8
_log = logging.getLogger(__name__)


@dataclass
class _Worker:
    collection: str
    name: str
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    task: asyncio.Task[None] | None = None
    own_version: str = ""
    testing: bool = False
    """Whether the last pass may have left a smoke test server, to be removed if the resource is deleted."""

    def wrote(self, body: Body) -> None:
        self.own_version = body["metadata"]["resourceVersion"]


class Controller:
    def __init__(self, cloud: Cloud, cluster: Cluster, lease: Lease, settings: Settings) -> None:
        self._cloud, self._cluster, self._lease, self._settings = cloud, cluster, lease, settings
        self._workers: dict[tuple[str, str], _Worker] = {}
        self._slots = asyncio.Semaphore(_PASSES_AT_ONCE)
        # Each eviction plans around the destinations that the others have stored.
        self._one_eviction = asyncio.Lock()
        self._one_admission = asyncio.Lock()
        self.leading = asyncio.Event()

    def wake(self, collection: str, name: str, version: str | None = None) -> None:
        """Schedule a pass over a resource.

        The event for a worker's own write is ignored, or a lasting failure would be retried without pause.
        """
        worker = self._workers.setdefault((collection, name), _Worker(collection, name))
        if version != worker.own_version:
            worker.changed.set()
        worker.task = worker.task or asyncio.create_task(self._work(worker))

    async def stop(self) -> None:
        tasks = [worker.task for worker in self._workers.values() if worker.task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _work(self, worker: _Worker) -> None:
        await self.leading.wait()
        while True:
            worker.changed.clear()
            try:
                waits = await self._pass(worker)
            except LeaseLost:
                return
            except SetpointError as error:
                _log.warning("%s: %s", worker.name, error)
                waits = [Wait(str(error), "blocker")]
            except Exception:
                _log.exception("%s: the pass failed", worker.name)
                waits = [Wait("", "blocker")]
            if waits is None and not worker.changed.is_set():
                del self._workers[worker.collection, worker.name]
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(worker.changed.wait(), self._pause(waits or ()))

    def _pause(self, waits: Sequence[Wait]) -> float:
        pauses = {"store": 0, "work": self._settings.poll, "blocker": self._settings.retry}
        return min((pauses[wait.on] for wait in waits), default=self._settings.resync)

    async def _pass(self, worker: _Worker) -> list[Wait] | None:
        """Reconcile once.

        Returns what to wait for, or None if there is no work until the resource changes.
        """
        async with self._one_eviction if worker.collection == EVICTIONS else self._slots:
            await self._lease.check()
            body = await self._cluster.get(worker.collection, worker.name)
            if body is None:
                wait = await smoke.remove_servers(worker.name, self._cloud) if worker.testing else None
                return [wait] if wait else None
            passes = {HYPERVISORS: self._hypervisor, EVICTIONS: self._eviction, NODES: self._node}
            return await passes[worker.collection](worker, body)

    async def _node(self, _worker: _Worker, body: Body) -> list[Wait] | None:
        await follow_node(self._cluster, body)
        return None

    async def _hypervisor(self, worker: _Worker, body: Body) -> list[Wait] | None:
        spec, status = spec_of(body, self._settings), HostStatus.load(body.get("status") or {})
        waits = None
        if not is_dormant(spec, status):
            async with self._one_admission if is_waiting(spec, status) else nullcontext():
                waits = await HypervisorPass(
                    body, spec, status, self._cloud, self._cluster, self._settings
                ).run()
                worker.testing = status.conditions.reason("Onboarding") == "Testing"
                await self._lease.check()
                await write_status(self._cluster, HYPERVISORS, body, status, worker.wrote)
        if self._settings.hold_image:
            held = spec.lifecycle and not status.conditions.is_true(Kind.OFFBOARDED)
            await hold_node(self._cluster, body, self._settings, held=held)
        return waits

    async def _eviction(self, worker: _Worker, body: Body) -> list[Wait] | None:
        settings, status = self._settings, EvictionStatus.load(body.get("status") or {})
        if status.over:
            return None
        spec = EvictionSpec(
            body["spec"]["hypervisor"],
            parallel=settings.parallel,
            move_seconds=settings.move_seconds,
            force_seconds=settings.force_seconds,
            pause_seconds=3 * settings.poll,
            beside=tuple(await running_evictions(self._cluster)),
        )
        wait = await evict(spec, status, self._cloud)
        await self._lease.check()
        await write_status(self._cluster, EVICTIONS, body, status, worker.wrote)
        return [wait] if wait else None
