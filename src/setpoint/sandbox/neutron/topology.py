"""The network that Neutron makes for a project that has none."""

from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.neutron.collection import forbidden, route
from setpoint.sandbox.neutron.interfaces import attach_subnet
from setpoint.sandbox.neutron.networks import NETWORKS
from setpoint.sandbox.neutron.routers import ROUTERS
from setpoint.sandbox.neutron.subnet_pools import SUBNET_POOLS
from setpoint.sandbox.neutron.subnets import SUBNETS


def requirements(call: Call) -> tuple[Row, list[Row]]:
    """The default external network and the default subnet pools, which an operator must have set."""
    external = [
        network for network in call.cloud.networks.find("router:external", True) if network["is_default"]
    ]
    pools = [pool for version in (4, 6) if (pool := SUBNET_POOLS.default(call, version))]
    if not (external and pools):
        missing = "subnetpools defined" if external else "router:external network"
        raise Refusal(409, f"Deployment error: No default {missing}.", "AutoAllocationFailure")
    return external[0], pools


def allocate(call: Call) -> Row:
    for network in call.cloud.networks.find("project_id", call.project_id):
        if network.get("_automatic"):
            return network
    external, pools = requirements(call)
    network = call.cloud.networks.save(
        NETWORKS.create(call, {"name": "auto_allocated_network"}), _automatic=True
    )
    gateway = {"network_id": external["id"]}
    router = ROUTERS.create(call, {"name": "auto_allocated_router", "external_gateway_info": gateway})
    for pool in pools:
        fields = {"network_id": network["id"], "ip_version": pool["ip_version"], "subnetpool_id": pool["id"]}
        subnet = SUBNETS.create(call, fields | {"name": f"auto_allocated_subnet_v{pool['ip_version']}"})
        attach_subnet(call, router, subnet["id"])
    return network


@route("GET", "/auto-allocated-topology/{}")
def show_topology(call: Call, project_id: str) -> Row:
    if project_id != call.project_id:
        raise forbidden("get_auto_allocated_topology")
    if call.param("fields") == "dry-run":
        requirements(call)
        return {"auto_allocated_topology": {"dry-run": "pass"}}
    owner = {"tenant_id": project_id, "project_id": project_id}
    return {"auto_allocated_topology": {"id": allocate(call)["id"], **owner}}
