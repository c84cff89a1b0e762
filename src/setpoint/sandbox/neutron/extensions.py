"""What Neutron says about itself: extensions, quotas, zones and agents."""

from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.neutron.collection import forbidden, route

ALIASES = """
agent allowed-address-pairs auto-allocated-topology availability_zone binding default-subnetpools
dhcp_agent_scheduler dns-domain-ports dns-integration dvr empty-string-filtering ext-gw-mode external-net
extra_dhcp_opt extraroute extraroute-atomic filter-validation fip-port-details ip-substring-filtering
ip_allocation l2_adjacency l3-ha l3_agent_scheduler net-mtu net-mtu-writable network_availability_zone
pagination port-security port-security-groups-filtering project-id provider qos qos-fip qos-gateway-ip
quota_details quotas revision-if-match router router_availability_zone security-group
security-groups-normalized-cidr segment sorting standard-attr-description standard-attr-revisions
standard-attr-tag standard-attr-timestamp stateful-security-group subnet-external-network subnet_allocation
"""
EXTENSIONS = {
    alias: {
        "alias": alias,
        "name": alias,
        "description": "",
        "updated": "2020-01-01T00:00:00-00:00",
        "links": [],
    }
    for alias in ALIASES.split()
}
COUNTED = (
    "network",
    "subnet",
    "subnetpool",
    "port",
    "router",
    "floatingip",
    "security_group",
    "security_group_rule",
)
UNCOUNTED = ("router_route", "rbac_policy", "trunk")


@route("GET", "")
def list_resources(call: Call) -> Row:
    resources = [
        {"name": name, "collection": f"{name}s", "links": [{"rel": "self", "href": f"{call.root}/{name}s"}]}
        for name in ("network", "subnet", "subnetpool", "port")
    ]
    return {"resources": resources}


@route("GET", "/extensions")
def list_extensions(call: Call) -> Row:
    return {"extensions": list(EXTENSIONS.values())}


@route("GET", "/extensions/{}")
def show_extension(call: Call, alias: str) -> Row:
    if alias not in EXTENSIONS:
        raise Refusal(404, f"Extension with alias {alias} does not exist", "HTTPNotFound")
    return {"extension": EXTENSIONS[alias]}


@route("GET", "/quotas/{}")
def show_quota(call: Call, project_id: str) -> Row:
    if project_id != call.project_id and not call.admin:
        raise forbidden("get_quota")
    return {"quota": {name: call.cloud.quota(project_id, f"network.{name}") for name in COUNTED + UNCOUNTED}}


@route("GET", "/quotas/{}/details")
def show_quota_details(call: Call, project_id: str) -> Row:
    if project_id != call.project_id and not call.admin:
        raise forbidden("get_quota")
    cloud, tables = call.cloud, call.cloud.tables()
    used = {name: tables[name].count("project_id", project_id) for name in COUNTED}
    details = {
        name: {"limit": cloud.quota(project_id, f"network.{name}"), "used": used.get(name, 0), "reserved": 0}
        for name in COUNTED + UNCOUNTED
    }
    return {"quota": details}


@route("GET", "/availability_zones")
def list_zones(call: Call) -> Row:
    names = [zone["id"] for zone in call.cloud.volume_zones.all() if zone["id"] != "nova"]
    kinds = ("network", "router")
    return {
        "availability_zones": [{"name": n, "resource": k, "state": "available"} for n in names for k in kinds]
    }


@route("GET", "/agents")
@route("GET", "/networks/{}/dhcp-agents")
@route("GET", "/routers/{}/l3-agents")
def list_agents(call: Call, id: str = "") -> Row:
    """There are none, as there is no data plane."""
    if id and not call.admin:
        raise forbidden(f"get_{call.path.rpartition('/')[2]}")
    return {"agents": []}


@route("GET", "/agents/{}")
@route("POST", "/agents/{}/dhcp-networks")
@route("POST", "/agents/{}/l3-routers")
@route("DELETE", "/agents/{}/dhcp-networks/{}")
@route("DELETE", "/agents/{}/l3-routers/{}")
def use_agent(call: Call, id: str, target: str = "") -> Row:
    if call.method != "GET" and not call.admin:
        raise forbidden("schedule_agent")
    raise Refusal(404, f"Agent {id} could not be found.", "AgentNotFound")
