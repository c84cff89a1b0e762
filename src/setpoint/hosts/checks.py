"""What a host command is asked to do, checked against the cloud before anything is changed."""

from collections.abc import Mapping, Sequence

from setpoint.hosts import disabling, nova, placement
from setpoint.hosts.nova import Record
from setpoint.hosts.selection import require_host
from setpoint.hosts.spec import EvictionSpec, HostSpec, Policy
from setpoint.hosts.steps import smoke
from setpoint.hosts.steps.aggregates import RefusedMembership, membership_edits
from setpoint.hosts.steps.onboard import is_in_use
from setpoint.model.cloud import Cloud, UnresolvedName
from setpoint.model.problems import InvalidInput, Problem, SetpointError, did_you_mean
from setpoint.resources.nova import aggregates


async def left_behind(name: str, cloud: Cloud) -> bool:
    """Whether a host without a service still has a provider."""
    owned = {node["id"] for nodes in (await nova.all_nodes(cloud)).values() for node in nodes}
    found = await placement.providers(cloud, name=name)
    return any(each["name"] == name and each["uuid"] not in owned for each in found)


def check_moves(
    specs: Sequence[EvictionSpec], services: Mapping[str, Record], *, fenced: bool = False
) -> None:
    for spec in specs:
        if services[spec.host]["state"] == "up" and spec.policy is Policy.EVACUATE and not fenced:
            raise SetpointError(
                f"{spec.host} is up, and only a dead host can be evacuated. Drain it instead."
            )
    if target := specs[0].target:
        service = require_host(target, services)
        if any(spec.host == target for spec in specs):
            raise InvalidInput(f"The target {target} is one of the hosts to be emptied.")
        if not nova.is_in_service(service):
            raise InvalidInput(f"The target {target} is {service['status']} and {service['state']}.")


async def server_ids(names: Sequence[str], hosts: Sequence[str], cloud: Cloud) -> frozenset[str]:
    """The ids of the servers to skip.

    An unknown name is an error, or a typo would move the one meant to stay.
    """
    held = {
        id: each["name"]
        for host in (hosts if names else ())
        for id, each in (await nova.servers(cloud, host)).items()
    }
    for name in names:
        if name not in held and name not in held.values():
            message = f"There is no server '{name}' on {', '.join(hosts)} to leave out."
            raise InvalidInput(Problem(message, None, did_you_mean(name, held.values())))
    return frozenset(id for id, name in held.items() if id in names or name in names)


async def project_ids(names: Sequence[str], cloud: Cloud) -> frozenset[str]:
    try:
        return frozenset([await cloud.resolve("keystone.project", name) for name in names])
    except UnresolvedName as error:
        raise InvalidInput(Problem(str(error), None, error.suggestion)) from None


async def check_onboarding(spec: HostSpec, service: Record, cloud: Cloud) -> bool:
    """Returns whether the host is in use, and so will be adopted without a test."""
    present, in_use = await aggregates.read_all(cloud.compute), await is_in_use(spec, service, cloud)
    if disabling.is_off_limits(service):
        raise SetpointError(f"{disabling.stays_disabled(service)}.")
    zone = present.get(spec.zone_aggregate or "")
    if in_use and zone and spec.aggregates is None and spec.name not in zone.hosts:
        raise InvalidInput(
            f"{spec.name} holds servers, so it cannot join the zone {zone.name}. Drain it first."
        )
    try:
        for stage in ("Succeeded",) if in_use else ("TestAggregates", "Succeeded"):
            await membership_edits(spec, stage, present, cloud)
        if spec.test and not in_use:
            await smoke.boot_settings(spec.test, cloud)
    except RefusedMembership as error:
        raise InvalidInput(f"{error}.") from None
    except UnresolvedName as error:
        hint = error.suggestion or "Choose others with --image, --flavor and --network, or add --skip-tests."
        raise InvalidInput(Problem(f"The smoke test cannot start: {error}", None, hint)) from None
    return in_use


def require_room(refusals: Sequence[str], *, forced: bool) -> None:
    if refusals and not forced:
        raise SetpointError(
            f"No host was disabled. {'. '.join(refusals)}. Add --force to go on all the same."
        )
