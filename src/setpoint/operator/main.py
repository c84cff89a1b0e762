"""The operator process: kopf watches, posts events and answers the probe, while the lease says who acts."""

import asyncio
from collections.abc import Coroutine
from typing import Any

import kopf

from setpoint.hosts import nova
from setpoint.model.cloud import Cloud
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.operator.cluster import (
    EVICTIONS,
    GROUP,
    HYPERVISORS,
    VERSION,
    Cluster,
    ClusterError,
    connect_cluster,
)
from setpoint.operator.controller import Controller
from setpoint.operator.discovery import NODE_LABEL
from setpoint.operator.lease import Lease
from setpoint.operator.nodes import NODES
from setpoint.operator.settings import Settings


async def operate(cloud: Cloud, settings: Settings) -> None:
    """Run the operator until SIGTERM or Ctrl-C, which kopf handles, or until the lease is lost."""
    await nova.admin_services(cloud)
    async with connect_cluster() as cluster:
        await _require_definitions(cluster)
        lease = Lease(cluster, settings.namespace, settings.lease)
        controller = Controller(cloud, cluster, lease, settings)
        cloud.before_change = lease.check

        async def lead() -> None:
            await lease.acquire()
            controller.leading.set()
            await lease.keep()

        stop = asyncio.Event()
        leading = asyncio.create_task(lead())
        leading.add_done_callback(lambda _: stop.set())
        try:
            await _watch(controller, cluster, lease, settings, stop)
            if leading.done():
                leading.result()
        except OSError as error:
            raise SetpointError(f"The operator cannot go on: {error.strerror or error}") from None
        finally:
            leading.cancel()
            await controller.stop()
            await lease.release()


async def _require_definitions(cluster: Cluster) -> None:
    try:
        for collection in (HYPERVISORS, EVICTIONS):
            await cluster.listing(collection, limit="1")
    except ClusterError as error:
        if error.status not in (401, 403, 404):
            raise
        raise InvalidInput(
            Problem(str(error), None, "Apply deploy/crds.yaml and deploy/rbac.yaml.")
        ) from None


def _watch(
    controller: Controller, cluster: Cluster, lease: Lease, settings: Settings, stop: asyncio.Event
) -> Coroutine[Any, Any, None]:
    """Run kopf's watches. With handlers of raw events it writes no finalizers, and so needs fewer rights."""
    registry = kopf.OperatorRegistry()

    @kopf.on.login(registry=registry)
    async def log_in(**_: Any) -> kopf.ConnectionInfo:
        return await cluster.credentials.for_watches()

    @kopf.on.probe(id="leader", registry=registry)
    async def leader(**_: Any) -> bool:
        return lease.is_ours

    def version(event: Any) -> str | None:
        return None if event["type"] == "DELETED" else event["object"]["metadata"]["resourceVersion"]

    @kopf.on.event(GROUP, VERSION, "hypervisors", registry=registry)
    async def hypervisor_changed(event: Any, name: Any, **_: Any) -> None:
        controller.wake(HYPERVISORS, name, version(event))
        if settings.from_nodes and event["type"] == "DELETED":
            controller.wake(NODES, name)

    async def node_changed(event: Any, name: Any, **_: Any) -> None:
        controller.wake(NODES, name, version(event))

    if settings.from_nodes:
        kopf.on.event("", "v1", "nodes", labels={NODE_LABEL: kopf.PRESENT}, registry=registry)(node_changed)

    @kopf.on.event(GROUP, VERSION, "evictions", registry=registry)
    async def eviction_changed(event: Any, name: Any, **_: Any) -> None:
        controller.wake(EVICTIONS, name, version(event))
        controller.wake(HYPERVISORS, name)

    options = kopf.OperatorSettings()
    options.scanning.disabled = True
    options.watching.server_timeout, options.watching.client_timeout = 600, 660
    options.posting.reporting_component, options.posting.reporting_instance = "setpoint", lease.identity
    options.posting.event_name_prefix = "setpoint-"
    return kopf.operator(
        registry=registry,
        settings=options,
        clusterwide=True,
        standalone=True,
        liveness_endpoint=settings.liveness,
        stop_flag=stop,
    )
