"""OS::Octavia::Quota"""

from setpoint.resources.octavia.balancer_lock import SERVICE
from setpoint.resources.rest_quota import QuotaType, limits


class Quota(QuotaType):
    """How many load balancers, and parts of them, a project may have."""

    name = "OS::Octavia::Quota"
    service = SERVICE
    properties = limits(
        loadbalancer="load balancers",
        listener="listeners",
        pool="pools",
        member="pool members",
        healthmonitor="health monitors",
    )
    path, envelope = "/lbaas/quotas", "quota"
    defaults_path = "/lbaas/quotas/defaults"
