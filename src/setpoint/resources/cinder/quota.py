"""OS::Cinder::Quota"""

from setpoint.resources.rest_quota import QuotaType, limits


class Quota(QuotaType):
    """A project's limits in Cinder."""

    name = "OS::Cinder::Quota"
    properties = limits(
        gigabytes="GiB in volumes and snapshots together",
        volumes="volumes",
        backups="backups",
        backup_gigabytes="GiB in backups",
        snapshots="volume snapshots",
    )
    service, path, envelope = "block-storage", "/os-quota-sets", "quota_set"
