"""Regions, services and endpoints. The endpoints of the sandbox's own services appear only in tokens."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import Cloud, stable_id
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.keystone.base import REGION, TEXT, Entities

_INTERFACES = ("public", "internal", "admin")


def _save_region(cloud: Cloud, region: Row) -> None:
    above = region
    while above["parent_region_id"]:
        if above["parent_region_id"] == region["id"]:
            raise Refusal(400, "The specified parent region would create a circular region hierarchy.")
        above = REGIONS.get(cloud, above["parent_region_id"])


def _empty_region(cloud: Cloud, region: Row) -> None:
    if ENDPOINTS.where(cloud, region_id=region["id"]):
        reason = "it or its child regions have associated endpoints"
        raise Refusal(403, f"Unable to delete region {region['id']} because {reason}.")
    for child in REGIONS.where(cloud, parent_region_id=region["id"]):
        REGIONS.remove(cloud, child)


def _empty_service(cloud: Cloud, service: Row) -> None:
    for endpoint in ENDPOINTS.where(cloud, service_id=service["id"]):
        ENDPOINTS.remove(cloud, endpoint)


REGIONS = Entities(
    "region",
    {"id": checks.text(), "parent_region_id": TEXT},
    [],
    {"description": "", "parent_region_id": None},
    filters=["parent_region_id"],
    on_save=_save_region,
    on_delete=[_empty_region],
)
SERVICES = Entities(
    "service",
    {"name": checks.text(255, 1), "type": checks.text(255, 1), "enabled": checks.one_of(True, False)},
    ["type"],
    {"name": "", "enabled": True},
    filters=["name", "type"],
    on_delete=[_empty_service],
)
ENDPOINTS = Entities(
    "endpoint",
    {"interface": checks.one_of(*_INTERFACES), "url": checks.text(225, pattern="[a-zA-Z0-9+.-]+:.+")},
    ["interface", "service_id", "url"],
    {"region_id": None, "enabled": True},
    filters=["interface", "service_id", "region_id"],
    references={"service_id": SERVICES, "region_id": REGIONS},
    on_save=lambda cloud, endpoint: endpoint.update(region=endpoint["region_id"]),
)


def for_token(call: Call, project_id: str) -> list[Row]:
    def endpoint(kind: str, interface: str, url: str) -> Row:
        where = {"region_id": REGION, "region": REGION, "url": url.format(project_id=project_id)}
        return {"id": stable_id(kind, interface).hex, "interface": interface, **where}

    entries: dict[str, Row] = {
        stable_id("service", kind).hex: {
            "type": kind,
            "name": name,
            "endpoints": [
                endpoint(kind, each, f"{call.origin}/{service.name}{suffix}") for each in _INTERFACES
            ],
        }
        for service in call.catalog
        for kind, (name, suffix) in service.catalog.items()
        if kind not in call.cloud.withheld
    }
    for added in ENDPOINTS.where(call.cloud, enabled=True):
        if (owner := SERVICES.get(call.cloud, added["service_id"]))["enabled"]:
            blank = {"type": owner["type"], "name": owner["name"], "endpoints": []}
            shown = {key: added[key] for key in ("id", "interface", "region", "region_id", "url")}
            entries.setdefault(owner["id"], blank)["endpoints"].append(shown)
    return [{"id": id, **entry} for id, entry in entries.items()]
