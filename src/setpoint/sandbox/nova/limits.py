"""Nova's quotas and availability zones."""

from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import UNLIMITED, Cloud
from setpoint.sandbox.core.quotas import serve_quota_sets
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova.base import route

_LIMITS = {
    "instances": "maxTotalInstances",
    "cores": "maxTotalCores",
    "ram": "maxTotalRAMSize",
    "key_pairs": "maxTotalKeypairs",
    "metadata_items": "maxServerMeta",
    "server_groups": "maxServerGroups",
    "server_group_members": "maxServerGroupMembers",
}
_USES = {
    "instances": "totalInstancesUsed",
    "cores": "totalCoresUsed",
    "ram": "totalRAMUsed",
    "server_groups": "totalServerGroupsUsed",
}
serve_quota_sets(route, "compute")


def _used(cloud: Cloud, project_id: str) -> dict[str, int]:
    return {
        "instances": cloud.servers.count("project_id", project_id),
        "cores": cloud.servers.total("cores", project_id),
        "ram": cloud.servers.total("ram", project_id),
        "server_groups": cloud.server_groups.count("project_id", project_id),
    }


def check_room(call: Call, project_id: str, **wanted: int) -> None:
    limits = {name: call.cloud.quota(project_id, f"compute.{name}") for name in wanted if wanted[name] > 0}
    limits = {name: limit for name, limit in limits.items() if limit != UNLIMITED}
    used = _used(call.cloud, project_id) if limits else {}
    for name, limit in sorted(limits.items()):
        if used[name] + wanted[name] > limit:
            figures = f"Requested {wanted[name]}, but already used {used[name]} of {limit} {name}"
            raise Refusal(403, f"Quota exceeded for {name}: {figures}")


def check_count(call: Call, name: str, count: int, complaint: str) -> None:
    if UNLIMITED < call.cloud.quota(call.project_id, f"compute.{name}") < count:
        raise Refusal(403, f"Quota exceeded, {complaint}.")


def check_metadata(call: Call, metadata: Row) -> None:
    check_count(call, "metadata_items", len(metadata), "too many metadata items")


@route("GET", "/limits")
def show_limits(call: Call) -> Row:
    project_id = (call.admin and call.param("tenant_id")) or call.project_id
    figures = {field: call.cloud.quota(project_id, f"compute.{name}") for name, field in _LIMITS.items()}
    figures |= {_USES[name]: amount for name, amount in _used(call.cloud, project_id).items()}
    return {"limits": {"rate": [], "absolute": figures}}


def zones(cloud: Cloud) -> list[str]:
    return sorted({host["zone"] for host in cloud.hosts.all()})


@route("GET", "/os-availability-zone")
@route("GET", "/os-availability-zone/detail")
def list_zones(call: Call) -> Row:
    if detailed := call.path.endswith("/detail"):
        call.require_admin("os_compute_api:os-availability-zone:detail")

    def view(zone: str) -> Row:
        service = {"nova-compute": {"available": True, "active": True, "updated_at": None}}
        hosts = {host["id"]: service for host in call.cloud.hosts.find("zone", zone)} if detailed else None
        return {"zoneName": zone, "zoneState": {"available": True}, "hosts": hosts}

    return {"availabilityZoneInfo": [view(zone) for zone in zones(call.cloud)]}
