"""OS::Neutron::Quota"""

from setpoint.resources.rest_quota import QuotaType, limits


class Quota(QuotaType):
    """A project's limits in Neutron."""

    name = "OS::Neutron::Quota"
    service, extension = "network", "quotas"
    properties = limits(
        *("network", "subnet", "subnetpool", "port", "router", "floatingip"),
        *("security_group", "security_group_rule", "rbac_policy"),
    )
    path, envelope = "/quotas", "quota"
    defaults_path = "{url}/default"
