"""Taking a host's service out of use, and back into it."""

from setpoint.hosts import disabling, nova
from setpoint.hosts.conditions import Kind, Wait
from setpoint.hosts.spec import HostSpec, Maintenance
from setpoint.hosts.status import EvictionStatus, HostStatus
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.problems import first_few


async def maintain(spec: HostSpec, status: HostStatus, cloud: Cloud) -> Wait | None:
    if spec.maintenance and not status.in_maintenance:
        status.in_maintenance = True
        return Wait(f"Taking {spec.name} out of use", "store")
    if spec.maintenance is Maintenance.HA or not (
        status.in_maintenance or status.conditions.is_true(Kind.DISABLED)
    ):
        return None
    try:
        service = await nova.service(cloud, spec.name)
        if service is None:
            return (
                None if spec.terminating else Wait(f"Nova has no compute service on {spec.name}", "blocker")
            )
        status.service_id = service["id"]
        if spec.maintenance:
            await _disable(spec, status, cloud, service)
        elif status.in_maintenance:
            return await _enable(spec, status, cloud, service)
        else:
            observe(service, status)
    except CloudError as error:
        return Wait(f"Cannot {'disable' if spec.maintenance else 'enable'} {spec.name}: {error}", "blocker")
    return None


def observe(service: nova.Record, status: HostStatus) -> None:
    """Say whether the service is disabled, for a host that is not in Setpoint's maintenance."""
    disabled, reason = service["status"] == "disabled", service["disabled_reason"]
    message = (
        f"Hypervisor is disabled: {reason or 'no reason is given'}" if disabled else "Hypervisor is enabled"
    )
    status.conditions.set(Kind.DISABLED, disabled, "Succeeded", message)


async def _disable(spec: HostSpec, status: HostStatus, cloud: Cloud, service: nova.Record) -> None:
    # A roll enables the hosts that it has disabled, so other maintenance takes one over.
    reason = spec.reason or f"{spec.maintenance} maintenance"
    if disabling.is_due(service, reason if disabling.by_roll(service) else spec.reason):
        await nova.change_service(cloud, service, status="disabled", disabled_reason=disabling.marked(reason))
    status.conditions.set(Kind.DISABLED, True, "Succeeded", "Hypervisor is disabled")


async def _enable(spec: HostSpec, status: HostStatus, cloud: Cloud, service: nova.Record) -> Wait | None:
    """The service stays disabled until it is up, so that a host which returns faulty takes no server."""
    theirs = disabling.needs_force(service, spec.roll) and not spec.forced
    if not theirs:
        if service["forced_down"]:
            try:
                await nova.change_service(cloud, service, forced_down=False)
            except CloudError as error:
                if error.status != 400:
                    raise
                return Wait(f"Waiting for {spec.name} to start, and to clean up after its evacuation")
            service = await nova.service(cloud, spec.name) or service
        if service["state"] != "up":
            return Wait(f"{spec.name} is down. Waiting for its nova-compute to report")
        await nova.put_in_service(cloud, service)
    observe(service if theirs else {**service, "status": "enabled"}, status)
    status.conditions.pop(Kind.EVICTING, None)
    status.in_maintenance = status.admitted = status.evicted = False
    return Wait(disabling.stays_disabled(service), "blocker") if theirs else None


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
        wait = Wait(f"Still on {spec.name}: {first_few(list(left.values()))}", "blocker")
    status.evicted = False
    status.conditions.set(Kind.EVICTING, True, "Running", wait.reason)
    return wait
