"""Points the catalog's orchestration and CloudFormation endpoints at a service."""

from dataclasses import dataclass

from setpoint.model.cloud import Cloud
from setpoint.model.values import Json

INTERFACES = ("public", "internal")


@dataclass(frozen=True)
class Registration:
    """One endpoint that is missing or points elsewhere."""

    service_type: str
    interface: str
    url: str
    present: Json = None


async def plan_registration(cloud: Cloud, root: str) -> list[Registration]:
    """The endpoints to add or change, for a service at this URL.

    Other regions are left alone. CloudFormation's endpoints and an `admin` one are moved, but never added.
    """
    urls = {"orchestration": f"{root}/v1/%(project_id)s", "cloudformation": f"{root}/v1"}
    keystone, wanted = cloud.service("identity"), []
    for service_type, url in urls.items():
        endpoints = [
            endpoint
            for service in await keystone.listing("/services", "services", {"type": service_type})
            for endpoint in await keystone.listing("/endpoints", "endpoints", {"service_id": service["id"]})
            if (endpoint["region_id"] or "") == cloud.login.region
        ]
        missing = [each for each in INTERFACES if all(other["interface"] != each for other in endpoints)]
        if service_type == "orchestration":
            wanted += [Registration(service_type, interface, url) for interface in missing]
        wanted += [
            Registration(service_type, each["interface"], url, each)
            for each in endpoints
            if each["url"] != url or not each["enabled"]
        ]
    return wanted


async def register(cloud: Cloud, registration: Registration) -> None:
    keystone, fields = cloud.service("identity"), {"url": registration.url, "enabled": True}
    if registration.present:
        await keystone.patch(f"/endpoints/{registration.present['id']}", {"endpoint": fields})
        return
    found = await keystone.listing("/services", "services", {"type": registration.service_type})
    new = {"service": {"type": registration.service_type, "name": "setpoint"}}
    service = found[0] if found else (await keystone.post("/services", new))["service"]
    place = {"service_id": service["id"], "interface": registration.interface}
    await keystone.post(
        "/endpoints", {"endpoint": fields | place | {"region_id": cloud.login.region or None}}
    )
