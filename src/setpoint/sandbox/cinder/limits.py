"""Cinder's quotas and availability zones. Snapshots count towards `gigabytes`."""

from setpoint.sandbox.cinder.base import route
from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.cloud import UNLIMITED, Cloud
from setpoint.sandbox.core.quotas import serve_quota_sets
from setpoint.sandbox.core.store import Row

_FIELDS = {
    "volumes": ("maxTotalVolumes", "totalVolumesUsed"),
    "gigabytes": ("maxTotalVolumeGigabytes", "totalGigabytesUsed"),
    "snapshots": ("maxTotalSnapshots", "totalSnapshotsUsed"),
    "backups": ("maxTotalBackups", "totalBackupsUsed"),
    "backup_gigabytes": ("maxTotalBackupGigabytes", "totalBackupGigabytesUsed"),
}
serve_quota_sets(route, "volume")


def _used(cloud: Cloud, project_id: str, name: str) -> int:
    counted = {"volumes": cloud.volumes, "snapshots": cloud.snapshots, "backups": cloud.backups}
    if name in counted:
        return counted[name].count("project_id", project_id)
    tables = [cloud.volumes, cloud.snapshots] if name == "gigabytes" else [cloud.backups]
    return sum(table.total("gigabytes", project_id) for table in tables)


def check_room(cloud: Cloud, project_id: str, **wanted: int) -> None:
    for name, amount in wanted.items():
        limit = cloud.quota(project_id, f"volume.{name}")
        if limit != UNLIMITED and (used := _used(cloud, project_id, name)) + amount > limit:
            figures = f"Requested {amount}, quota is {limit} and {used} has been consumed."
            raise Refusal(413, f"The request exceeds the allowed {name} quota. {figures}")


def check_size(cloud: Cloud, project_id: str, size: int) -> None:
    if UNLIMITED < (limit := cloud.quota(project_id, "volume.per_volume_gigabytes")) < size:
        raise Refusal(413, f"Requested volume size {size}G is larger than maximum allowed limit {limit}G.")


@route("GET", "/limits")
def show_limits(call: Call) -> Row:
    figures = {}
    for name, (limit, used) in _FIELDS.items():
        figures[limit] = call.cloud.quota(call.project_id, f"volume.{name}")
        figures[used] = _used(call.cloud, call.project_id, name)
    return {"limits": {"rate": [], "absolute": figures}}


@route("GET", "/os-availability-zone")
def list_zones(call: Call) -> Row:
    zones = call.cloud.volume_zones.all()
    return {"availabilityZoneInfo": [{"zoneName": z["id"], "zoneState": {"available": True}} for z in zones]}
