"""OS::Neutron::Quota"""

from setpoint.resources.rest_quota import QuotaType, limits


class Quota(QuotaType):
    """A project's limits in Neutron."""

    name = "OS::Neutron::Quota"
    service, extension = "network", "quotas"
    properties = limits(
        network="networks",
        subnet="subnets",
        subnetpool="subnet pools",
        port="ports",
        router="routers",
        floatingip="floating IPs",
        security_group="security groups",
        security_group_rule="rules in all security groups together",
        rbac_policy="RBAC policies",
    )
    path, envelope = "/quotas", "quota"
    defaults_path = "{url}/default"
