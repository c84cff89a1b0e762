"""What a lease reserves, and the servers that run on it."""

from collections.abc import Mapping
from dataclasses import replace

from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.schema import AllowedValues, Property, Range
from setpoint.model.values import Json, Properties

_HOSTS, _INSTANCES = "physical:host", "virtual:instance"
_COUNT = [Range(0, 2147483647)]


def _only_for(kind: str, rules: Mapping[str, Property]) -> dict[str, Property]:
    other = _HOSTS if kind == _INSTANCES else _INSTANCES

    def is_other(reservation: Mapping[str, Json]) -> bool:
        return bool(reservation["resource_type"] == other)

    why = f"only a {kind} reservation has it"
    return {key: replace(rule, no_effect=why, no_effect_if=is_other) for key, rule in rules.items()}


_OF_HOSTS = {
    "min": Property("integer", "The fewest hosts that will do.", constraints=[Range(min=1)]),
    "max": Property("integer", "The most hosts to take.", constraints=[Range(min=1)]),
    "hypervisor_properties": Property(
        "string", 'A condition on hypervisors, such as `[">=", "$vcpus", "4"]`.'
    ),
    "before_end": Property(
        "string",
        "Whether the servers get a `snapshot` at `before_end_date`, or what the cloud has as its default.",
        default="default",
        constraints=[AllowedValues(["default", "snapshot"])],
    ),
}
_OF_INSTANCES = {
    "amount": Property("integer", "For how many servers room is kept.", constraints=_COUNT),
    "vcpus": Property("integer", "Each server's virtual CPUs.", constraints=_COUNT),
    "memory_mb": Property("integer", "Each server's memory in MiB.", constraints=_COUNT),
    "disk_gb": Property("integer", "Each server's disk in GiB.", constraints=_COUNT),
    "affinity": Property(
        "boolean", "Whether the servers share one host, or each has its own.", default=False
    ),
}
_KEYS = {_HOSTS: _OF_HOSTS, _INSTANCES: _OF_INSTANCES}
SCHEMA = {
    "resource_type": Property(
        "string",
        "Whether whole hosts are reserved, or room for servers.",
        required=True,
        constraints=[AllowedValues([*_KEYS])],
    ),
    "resource_properties": Property("string", "A condition on the hosts' extra capabilities."),
    **_only_for(_HOSTS, _OF_HOSTS),
    **_only_for(_INSTANCES, _OF_INSTANCES),
}


def requested(reservation: Properties) -> dict[str, Json]:
    """The fields of its own kind. Blazar wants each condition, even if that is empty."""
    keys = ("resource_type", "resource_properties", *_KEYS.get(reservation["resource_type"], ()))
    conditions = {key: "" for key in keys if key.endswith("_properties")}
    return {**conditions, **{key: reservation[key] for key in keys if reservation.get(key) is not None}}


async def servers_on(cloud: Cloud, lease: Json) -> list[str]:
    """The servers that Blazar would delete with the lease, as far as the login can see them.

    They have a reservation's id as their flavor, or at the end of the zone that is made for its hosts.
    """
    ids = tuple(each["id"] for each in lease["reservations"] if each["status"] != "deleted")
    if not ids or lease["status"] == "PENDING":
        return []
    return sorted(
        server["id"]
        for server in await _servers(cloud)
        if server.get("flavor", {}).get("id") in ids
        or (server.get("OS-EXT-AZ:availability_zone") or "").endswith(ids)
    )


async def _servers(cloud: Cloud) -> list[Json]:
    try:
        query = {"all_tenants": 1} if cloud.login.is_privileged else None
        return await cloud.compute.listing("/servers/detail", "servers", query)
    except CloudError as error:
        if error.status != 403 or not cloud.login.is_privileged:
            raise
    return await cloud.compute.listing("/servers/detail", "servers")
