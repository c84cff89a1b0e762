"""From a service that has just registered to a host in use: discovery, Initial, Testing and Handover."""

from setpoint.hosts import disabling, nova
from setpoint.hosts.conditions import HA_ENABLED, Kind, Wait
from setpoint.hosts.spec import TEST_AGGREGATE, HostSpec
from setpoint.hosts.status import HostStatus
from setpoint.hosts.steps import smoke
from setpoint.hosts.steps.aggregates import update_aggregates
from setpoint.hosts.steps.maintenance import observe
from setpoint.hosts.steps.traits import update_traits
from setpoint.model.cloud import Cloud
from setpoint.model.problems import SetpointError, first_few
from setpoint.resources.nova.aggregates import read_all


async def onboard(spec: HostSpec, status: HostStatus, cloud: Cloud) -> Wait | None:
    conditions = status.conditions
    stage = conditions.reason(Kind.ONBOARDING)
    if stage == "Succeeded":
        return None
    if not spec.lifecycle or spec.terminating:
        return await _abort(spec, status, cloud) if conditions.is_true(Kind.ONBOARDING) else None
    if stage is None or stage == "Aborted":
        stage = "Initial"
    try:
        wait = await _STAGES[stage](spec, status, cloud)
    except SetpointError as error:
        wait = Wait(str(error), "blocker")
    if wait and wait.on != "store":
        conditions.set(Kind.ONBOARDING, True, stage, wait.reason)
    return wait


def _enter(status: HostStatus, stage: str, message: str) -> Wait:
    status.conditions.set(Kind.ONBOARDING, True, stage, message)
    return Wait(message, "store")


async def _initial(spec: HostSpec, status: HostStatus, cloud: Cloud) -> Wait:
    service = await nova.service(cloud, spec.name)
    if service is None:
        return Wait(f"Waiting for nova-compute to register {spec.name}", "blocker")
    if not (nodes := await nova.nodes(cloud, spec.name)):
        message = (
            f"Waiting for Nova to list the hypervisor of {spec.name}: run nova-manage cell_v2 discover_hosts"
        )
        return Wait(message, "blocker")
    status.service_id, status.hypervisor_id = service["id"], nodes[0]["id"]
    status.internal_ip = status.internal_ip or nodes[0].get("host_ip") or ""
    if spec.maintenance:
        return _paused(spec)
    if status.conditions.reason(Kind.ONBOARDING) != "Initial":
        return _enter(status, "Initial", f"Nova lists {spec.name}")
    status.conditions.pop(Kind.TRAITS, None)
    status.reset_test()
    status.adopted = await is_in_use(spec, service, cloud)
    if status.adopted:
        observe(service, status)
        return _enter(status, "Handover", f"{spec.name} is in use, so it is adopted without a test")
    if disabling.is_off_limits(service):
        return Wait(disabling.stays_disabled(service), "blocker")
    if wait := await update_aggregates(spec, status, cloud):
        return wait
    return _enter(status, "Testing", f"Testing {spec.name}" if spec.test else "The smoke test is skipped")


async def is_in_use(spec: HostSpec, service: nova.Record, cloud: Cloud) -> bool:
    """Whether a test would do harm: it changes the host's aggregates, and enables or disables it."""
    if disabling.is_untested(service):  # A server that came during its test must not spare it the next.
        return False
    if (await nova.occupants(cloud, spec.name)).keys() - await smoke.server_ids(spec.name, cloud):
        return True
    if not spec.adopts or disabling.is_new(service):
        return False
    joined = {name for name, each in (await read_all(cloud.compute)).items() if spec.name in each.hosts}
    return bool(service["disabled_reason"] or joined - {spec.zone_aggregate, TEST_AGGREGATE})


async def _testing(spec: HostSpec, status: HostStatus, cloud: Cloud) -> Wait:
    if spec.maintenance:
        status.reset_test()
        return await smoke.remove_servers(spec.name, cloud) or _paused(spec)
    service = await nova.service(cloud, spec.name)
    if service is None or service["id"] != status.service_id:
        return _enter(status, "Initial", f"The service of {spec.name} has been deleted")
    if not status.test_result:
        if disabling.is_off_limits(service):
            status.reset_test()
            return await smoke.remove_servers(spec.name, cloud) or Wait(
                disabling.stays_disabled(service), "blocker"
            )
        if service["state"] != "up" and not service["forced_down"]:
            return Wait(f"nova-compute is down on {spec.name}", "blocker")
        if spec.test:
            return await smoke.run(service, spec.test, status, cloud)
        await nova.put_in_service(cloud, service)
    failed = bool(status.test_result) and not status.test_passed
    if failed and disabling.is_due(service, disabling.FAILED_TEST):
        await nova.change_service(
            cloud, service, status="disabled", disabled_reason=disabling.marked(disabling.FAILED_TEST)
        )
    if wait := await smoke.remove_servers(spec.name, cloud):
        return wait
    if failed:
        others = list((await nova.occupants(cloud, spec.name)).values())
        came = f", but holds {first_few(others)}. Drain it" if others else ""
        result = status.test_result
        status.reset_test()
        return Wait(f"{result}. {spec.name} is disabled{came}", "blocker")
    return _enter(status, "Handover", "Setting traits and aggregates")


async def _handover(spec: HostSpec, status: HostStatus, cloud: Cloud) -> Wait | None:
    traits = await update_traits(spec, status, cloud)
    aggregates = await update_aggregates(spec, status, cloud)
    if wait := traits or aggregates:
        return wait
    service = await nova.service(cloud, spec.name)
    if service and disabling.is_untested(service) and not spec.maintenance:
        await nova.put_in_service(cloud, service)
    if spec.awaits_ha and not status.conditions.is_true(HA_ENABLED):
        return Wait("Waiting for the HA service to report HaEnabled", "blocker")
    how = ": the host was in use, and was adopted without a test" if status.adopted else ""
    status.conditions.set(Kind.ONBOARDING, False, "Succeeded", f"Onboarding completed{how}")
    return None


def _paused(spec: HostSpec) -> Wait:
    return Wait(f"Onboarding waits for the {spec.maintenance} maintenance to end", "blocker")


async def _abort(spec: HostSpec, status: HostStatus, cloud: Cloud) -> Wait | None:
    try:
        if wait := await smoke.remove_servers(spec.name, cloud):
            return wait
    except SetpointError as error:
        message = f"Cannot remove the test server: {error}"
        status.conditions.set(Kind.ONBOARDING, True, "Aborted", message)
        return Wait(message, "blocker")
    cause = "the host is terminating" if spec.terminating else "the lifecycle is disabled"
    status.conditions.set(Kind.ONBOARDING, False, "Aborted", f"Aborted, because {cause}")
    return None


_STAGES = {"Initial": _initial, "Testing": _testing, "Handover": _handover}
