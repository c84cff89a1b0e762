"""The cloud's hosts as `Hypervisor` resources, which the operator would adopt without a change."""

import re

from setpoint.hosts import disabling, nova
from setpoint.hosts.inventory import export
from setpoint.hosts.selection import Selection
from setpoint.model.cloud import Cloud
from setpoint.model.problems import Problem
from setpoint.model.values import Json

_OBJECT_NAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")


async def export_hypervisors(cloud: Cloud, selection: Selection) -> tuple[list[Json], list[Problem]]:
    document, warnings = await export(cloud, selection)
    services, joined, resources = await nova.services(cloud), dict[str, list[str]](), []
    for aggregate, entry in document["aggregates"].items():
        for host in entry["hosts"]:
            joined.setdefault(host, []).append(aggregate)
    for name, entry in document["hosts"].items():
        if not _OBJECT_NAME.fullmatch(name):
            warnings.append(
                Problem(f"{name} is left out, since Kubernetes allows no such name", warning=True)
            )
            continue
        spec: dict[str, Json] = {"skipTests": True, "aggregates": joined.get(name, [])}
        spec |= {"customTraits": entry["traits"]} if "traits" in entry else {}
        if "maintenance" in entry and name in services and disabling.by_setpoint(services[name]):
            spec |= {"maintenance": "manual", "maintenanceReason": entry["reason"]}
        elif (
            name in services
            and services[name]["status"] == "disabled"
            and not services[name]["disabled_reason"]
        ):
            spec["lifecycleEnabled"] = False  # Onboarding would take it for a new host, and enable it.
        resources.append(
            {"apiVersion": "kvm.cloud.sap/v1", "kind": "Hypervisor", "metadata": {"name": name}, "spec": spec}
        )
    return resources, warnings
