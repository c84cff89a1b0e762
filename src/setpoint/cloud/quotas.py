"""What remains of a project's quotas. A negative limit means that there is none."""

import asyncio

from setpoint.model.cloud import Cloud, Service

# The fields of `/limits` that hold the limit and the use.
_COMPUTE = {
    "compute.instances": ("maxTotalInstances", "totalInstancesUsed"),
    "compute.cores": ("maxTotalCores", "totalCoresUsed"),
    "compute.ram": ("maxTotalRAMSize", "totalRAMUsed"),
    "compute.server_groups": ("maxServerGroups", "totalServerGroupsUsed"),
    "compute.key_pairs": ("maxTotalKeypairs", ""),
}
_VOLUME = {
    "volume.volumes": ("maxTotalVolumes", "totalVolumesUsed"),
    "volume.gigabytes": ("maxTotalVolumeGigabytes", "totalGigabytesUsed"),
}


async def quota_left(cloud: Cloud, names: frozenset[str]) -> dict[str, int]:
    compute, volume, network = await asyncio.gather(
        _from_limits(cloud.compute, _COMPUTE, names),
        _from_limits(cloud.volume, _VOLUME, names),
        _from_neutron(cloud, names),
    )
    if "compute.key_pairs" in compute:
        compute["compute.key_pairs"] -= len(await cloud.compute.listing("/os-keypairs", "keypairs"))
    return {name: max(left, 0) for name, left in (compute | volume | network).items()}


async def _from_limits(
    service: Service, fields: dict[str, tuple[str, str]], names: frozenset[str]
) -> dict[str, int]:
    if names.isdisjoint(fields):
        return {}
    figures = (await service.get("/limits"))["limits"]["absolute"]
    return {
        name: figures[limit] - figures.get(used, 0)
        for name, (limit, used) in fields.items()
        if name in names and figures.get(limit, -1) >= 0
    }


async def _from_neutron(cloud: Cloud, names: frozenset[str]) -> dict[str, int]:
    if not any(name.startswith("network.") for name in names):
        return {}
    # Without the quota_details extension, Neutron does not tell how much is used.
    details = await cloud.network.get_or_none(f"/quotas/{cloud.login.project_id}/details") or {"quota": {}}
    return {
        f"network.{name}": quota["limit"] - quota["used"] - quota.get("reserved", 0)
        for name, quota in details["quota"].items()
        if f"network.{name}" in names and quota["limit"] >= 0
    }
