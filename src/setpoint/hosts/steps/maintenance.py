"""Taking a host's service out of use, and back into it."""

from setpoint.hosts import nova
from setpoint.hosts.conditions import Kind, Wait
from setpoint.hosts.spec import HostSpec, Maintenance
from setpoint.hosts.status import EvictionStatus, HostStatus
from setpoint.model.cloud import Cloud, CloudError


async def maintain(spec: HostSpec, status: HostStatus, cloud: Cloud) -> Wait | None:
    if spec.maintenance and not status.in_maintenance:
        status.in_maintenance = True
        return Wait(f"Taking {spec.name} out of use", "store")
    if not status.in_maintenance or spec.maintenance is Maintenance.HA:
        return None
    try:
        service = await nova.service(cloud, spec.name)
        if service is None:
            return (
                None if spec.terminating else Wait(f"Nova has no compute service on {spec.name}", "blocker")
            )
        status.service_id = service["id"]
        await (_disable if spec.maintenance else _enable)(spec, status, cloud, service)
    except CloudError as error:
        return Wait(f"Cannot {'disable' if spec.maintenance else 'enable'} {spec.name}: {error}", "blocker")
    return None


def needs_disabling(service: nova.Record, reason: str) -> bool:
    """Whether to send a disable request. It overwrites the reason, so an existing one is kept by default."""
    return service["status"] != "disabled" or reason not in ("", service["disabled_reason"])


async def _disable(spec: HostSpec, status: HostStatus, cloud: Cloud, service: nova.Record) -> None:
    if needs_disabling(service, spec.reason):
        reason = spec.reason or f"Setpoint: {spec.maintenance} maintenance"
        await nova.change_service(cloud, service, status="disabled", disabled_reason=reason)
    status.conditions.set(Kind.DISABLED, True, "Succeeded", "Hypervisor is disabled")


async def _enable(spec: HostSpec, status: HostStatus, cloud: Cloud, service: nova.Record) -> None:
    await nova.put_in_service(cloud, service)
    status.conditions.set(Kind.DISABLED, False, "Succeeded", "Hypervisor is enabled")
    status.conditions.pop(Kind.EVICTING, None)
    status.in_maintenance = status.evicted = False


async def judge_eviction(
    spec: HostSpec, status: HostStatus, cloud: Cloud, eviction: EvictionStatus | None
) -> Wait | None:
    """Set `status.evicted`: the eviction has succeeded, and a new listing finds the host empty.

    `eviction` is None for a host whose service is gone, which needs none.
    """
    if eviction and not eviction.succeeded:
        message = eviction.conditions.message(Kind.EVICTING) or "The eviction is about to start"
        wait = Wait(message, "blocker" if eviction.over else "work")
    else:
        try:
            left = await nova.occupants(cloud, spec.name)
        except CloudError as error:
            return Wait(f"Cannot list the servers of {spec.name}: {error}", "blocker")
        if not left:
            status.evicted = True
            status.conditions.set(Kind.EVICTING, False, "Succeeded", f"{spec.name} is empty")
            return None
        wait = Wait(f"Still on {spec.name}: {nova.some(list(left.values()))}", "blocker")
    status.evicted = False
    status.conditions.set(Kind.EVICTING, True, "Running", wait.reason)
    return wait
