"""Removing an empty host from Nova and Placement, and making sure that it is gone."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from setpoint.hosts import moves, nova, placement
from setpoint.hosts.conditions import Kind, Wait
from setpoint.hosts.spec import HostSpec
from setpoint.hosts.status import HostStatus
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.problems import SetpointError, first_few
from setpoint.resources.nova import aggregates

SILENT_SECONDS = 60
"""Nova's default for how long a service may be silent before it counts as down."""


class _Blocker(SetpointError):
    pass


@contextmanager
def _or_else(failure: str) -> Iterator[None]:
    try:
        yield
    except CloudError as error:
        raise _Blocker(f"{failure}: {error}") from None


async def offboard(spec: HostSpec, status: HostStatus, cloud: Cloud) -> Wait | None:
    conditions = status.conditions
    if not (spec.lifecycle and spec.terminating) or conditions.is_true(Kind.OFFBOARDED):
        return None
    wait: Wait | None = Wait("Hypervisor is being offboarded, removing host from nova", "store")
    if Kind.OFFBOARDED in conditions:
        try:
            wait = await _advance(spec.name, status, cloud)
        except _Blocker as blocker:
            wait = Wait(str(blocker), "blocker")
    if wait:
        conditions.set(Kind.OFFBOARDED, False, "Offboarding", wait.reason)
    else:
        conditions.set(Kind.OFFBOARDED, True, "Offboarded", "Offboarding successful")
    return wait


async def _advance(host: str, status: HostStatus, cloud: Cloud) -> Wait | None:
    if status.conditions.is_true(Kind.ONBOARDING):
        return Wait("Waiting for onboarding to end")
    with _or_else("cannot list hypervisors"):
        await _require_empty(host, cloud)
        service = await nova.service(cloud, host)
    if service and not status.evicted:
        return Wait("Waiting for the eviction to finish")
    if status.conditions.is_false(Kind.AGENT_PODS):
        raise _Blocker(f"Waiting for agent pods to be evicted. {status.conditions.message(Kind.AGENT_PODS)}")
    with _or_else("cannot list aggregates"):
        joined = {
            name for name, each in (await aggregates.read_all(cloud.compute)).items() if host in each.hosts
        }
    if joined := joined | {each["name"] for each in status.aggregates}:
        raise _Blocker(f"Waiting for aggregates to be removed: {first_few(sorted(joined))}")
    if service and (wait := _await_silence(service, status)):
        return wait
    if new := await _roots(host, status, cloud) - set(status.provider_ids):
        status.provider_ids += sorted(new)
        return Wait(f"Deleting the service and resource providers of {host}", "store")
    if service:
        with _or_else("cannot delete service"):
            await cloud.compute.delete(f"/os-services/{service['id']}", version=nova.VERSION)
    # Nova deletes the providers too, but keeps quiet if it fails.
    for provider_id in status.provider_ids:
        with _or_else("cannot get resource provider"):
            provider = await placement.provider(cloud, provider_id)
        with _or_else("cannot clean up resource provider"):
            if provider:
                await placement.delete_tree(cloud, provider["uuid"])
    await _verify(host, status, cloud)
    return None


async def _require_empty(host: str, cloud: Cloud) -> None:
    # Not the hypervisor's `running_vms`: it lags, and stays for good at the last count of a dead host.
    if left := await nova.occupants(cloud, host):
        raise _Blocker(
            f"Hypervisor {host} still has {len(left)} running VMs: {first_few(list(left.values()))}"
        )
    if moving := await moves.under_way(cloud, host):
        raise _Blocker(f"Waiting for unfinished migrations of these servers: {first_few(list(moving))}")


def _await_silence(service: nova.Record, status: HostStatus) -> Wait | None:
    """Wait for nova-compute to stop. If it is forced down, its state says nothing, so heartbeats are used."""
    running, heartbeat = service["state"] == "up", service["updated_at"]
    if service["forced_down"] and heartbeat:
        running = status.last_heartbeat not in ("", heartbeat)
        age = time.time() - datetime.fromisoformat(heartbeat).replace(tzinfo=UTC).timestamp()
        if age > SILENT_SECONDS:
            return None
        status.last_heartbeat = "" if running else heartbeat
        if not running:
            return Wait(f"{service['host']} is forced down: waiting to see that nova-compute has stopped")
    if running:
        raise _Blocker(
            f"nova-compute is still running on {service['host']}, and would register again. "
            "Stop it, and allow a minute for Nova to show it as down"
        )
    return None


async def _roots(host: str, status: HostStatus, cloud: Cloud) -> set[str]:
    """The providers of the host's hypervisors, and one that a service deleted earlier has left behind."""
    with _or_else("cannot list hypervisors"):
        nodes = await nova.all_nodes(cloud)
    with _or_else("cannot get resource provider"):
        namesakes = await placement.providers(cloud, name=host)
    roots = {node["id"] for node in nodes.pop(host, ())} | {status.hypervisor_id} - {""}
    roots |= {each["uuid"] for each in namesakes if each["name"] == host and not each["parent_provider_uuid"]}
    return roots - {node["id"] for others in nodes.values() for node in others}


async def _verify(host: str, status: HostStatus, cloud: Cloud) -> None:
    with _or_else("cannot verify the removal"):
        if await nova.service(cloud, host):
            raise _Blocker(f"nova-compute has registered {host} again. Stop it")
        for provider_id in status.provider_ids:
            if await placement.provider(cloud, provider_id):
                raise _Blocker(f"cannot clean up resource provider: {provider_id} is still there")
