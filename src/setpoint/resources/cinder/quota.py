"""OS::Cinder::Quota"""

from setpoint.resources.rest_quota import QuotaType, limits


class Quota(QuotaType):
    """A project's limits in Cinder."""

    name = "OS::Cinder::Quota"
    properties = limits("gigabytes", "volumes", "backups", "backup_gigabytes", "snapshots")
    service, path, envelope = "block-storage", "/os-quota-sets", "quota_set"
