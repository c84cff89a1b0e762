"""A cluster driver that builds nothing. This runs in Magnum's environment."""

from magnum.drivers.common import driver
from magnum.service.periodic import MagnumPeriodicTasks

MagnumPeriodicTasks._periodic_spacing["sync_cluster_status"] = 1.5


class Driver(driver.Driver):
    provides = ({"server_type": "vm", "os": "fedora", "coe": "kubernetes"},)

    def update_cluster_status(self, context, cluster, use_admin_ctx=False):
        cluster.api_address = "https://cluster.invalid:6443"
        for each in (*cluster.nodegroups, cluster):
            each.status = cluster.status.replace("IN_PROGRESS", "COMPLETE")
            each.save()

    def _nothing(self, *arguments, **options):
        pass

    create_cluster = update_cluster = upgrade_cluster = resize_cluster = delete_cluster = _nothing
    create_nodegroup = update_nodegroup = delete_nodegroup = _nothing
    create_federation = update_federation = delete_federation = _nothing
