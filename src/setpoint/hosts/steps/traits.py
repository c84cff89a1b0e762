"""A host's custom traits."""

from setpoint.hosts import nova, placement
from setpoint.hosts.conditions import Kind, Wait
from setpoint.hosts.spec import HostSpec
from setpoint.hosts.status import HostStatus
from setpoint.model.cloud import Cloud, CloudError


async def update_traits(spec: HostSpec, status: HostStatus, cloud: Cloud) -> Wait | None:
    handing_over = status.conditions.reason(Kind.ONBOARDING) in ("Handover", "Succeeded")
    if not spec.lifecycle or spec.terminating or not handing_over:
        return None
    try:
        if spec.traits is not None:
            if not (nodes := await nova.nodes(cloud, spec.name)):
                raise CloudError(f"Nova lists no hypervisor for {spec.name}")
            status.hypervisor_id, status.service_id = nodes[0]["id"], nodes[0]["service"]["id"]
            for node in nodes:
                status.traits = await placement.set_custom_traits(cloud, node["id"], spec.traits)
    except CloudError as error:
        message = f"Cannot set the traits of {spec.name}: {error}"
        status.conditions.set(Kind.TRAITS, False, "Failed", message)
        return Wait(message, "blocker")
    status.conditions.set(Kind.TRAITS, True, "Succeeded", "Traits are up to date")
    return None
