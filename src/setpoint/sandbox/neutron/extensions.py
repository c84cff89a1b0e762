"""What Neutron says about itself: extensions, quotas, zones and agents."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.clock import NAIVE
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
address-scope floating-ip-port-forwarding metering qos-bw-limit-direction qos-bw-minimum-ingress
qos-pps-minimum rbac-policies trunk trunk-details rbac-address-scope rbac-security-groups rbac-subnetpool
subnet-segmentid-writable vpnaas vpn-aes-ctr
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
    "rbac_policy",
    "trunk",
)
UNCOUNTED = ("router_route",)


@route("GET", "")
def list_resources(call: Call) -> Row:
    resources = [
        {"name": name, "collection": f"{name}s", "links": [{"rel": "self", "href": f"{call.root}/{name}s"}]}
        for name in ("network", "subnet", "subnetpool", "port")
    ]
    return {"resources": resources}


@route("GET", "/extensions")
def list_extensions(call: Call) -> Row:
    return {"extensions": [each for alias, each in EXTENSIONS.items() if alias not in call.cloud.withheld]}


@route("GET", "/extensions/{}")
def show_extension(call: Call, alias: str) -> Row:
    if alias not in EXTENSIONS or alias in call.cloud.withheld:
        raise Refusal(404, f"Extension with alias {alias} does not exist", "HTTPNotFound")
    return {"extension": EXTENSIONS[alias]}


@route("GET", "/quotas/{}")
def show_quota(call: Call, project_id: str) -> Row:
    _require_own_project(call, project_id)
    return _limits(call, project_id)


def _require_own_project(call: Call, project_id: str) -> None:
    if project_id != call.project_id and not call.admin:
        raise forbidden("get_quota")


def _limits(call: Call, project_id: str) -> Row:
    return {"quota": {name: call.cloud.quota(project_id, f"network.{name}") for name in COUNTED + UNCOUNTED}}


@route("PUT", "/quotas/{}")
def update_quota(call: Call, project_id: str) -> Row:
    call.require_admin("update_quota")
    shape = checks.record(dict.fromkeys(COUNTED + UNCOUNTED, checks.integer(-1)) | {"force": checks.boolean})
    given = checks.checked("quota", call.section("quota"), shape)
    forced, tables = given.pop("force", False), call.cloud.tables()
    for name, limit in given.items():
        if not forced and name in COUNTED and 0 <= limit < tables[name].count("project_id", project_id):
            raise Refusal(400, f"Quota limit {limit} for {name} must be at least what is already used.")
        call.cloud.set_quota(project_id, f"network.{name}", limit)
    return _limits(call, project_id)


@route("DELETE", "/quotas/{}")
def reset_quota(call: Call, project_id: str) -> Reply:
    call.require_admin("delete_quota")
    call.cloud.reset_quotas(project_id, "network", COUNTED + UNCOUNTED)
    return Reply(204)


@route("GET", "/quotas/{}/default")
def show_default_quota(call: Call, project_id: str) -> Row:
    _require_own_project(call, project_id)
    return _limits(call, "")  # No project has this id, so it has no limits of its own.


@route("GET", "/quotas/{}/details")
def show_quota_details(call: Call, project_id: str) -> Row:
    _require_own_project(call, project_id)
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
    """There is no data plane. A host has only the `agents` that it was given, each alive or not.

    They stop with its nova-compute, unless it `stays_on`.
    """
    if id and not call.admin:
        raise forbidden(f"get_{call.path.rpartition('/')[2]}")
    hosts = [] if id or not call.admin else call.cloud.hosts.all()
    agents = [
        {"id": f"{host['id']}-{binary}", "host": host["id"], "binary": binary, "admin_state_up": True}
        | {"alive": alive and host.get("stays_on", not host["stopped_at"])}
        | {"heartbeat_timestamp": call.cloud.clock.stamp(NAIVE)}
        for host in hosts
        for binary, alive in host.get("agents", {}).items()
        if call.param("host") in (None, host["id"])
    ]
    return {"agents": agents}


@route("GET", "/agents/{}")
@route("POST", "/agents/{}/dhcp-networks")
@route("POST", "/agents/{}/l3-routers")
@route("DELETE", "/agents/{}/dhcp-networks/{}")
@route("DELETE", "/agents/{}/l3-routers/{}")
def use_agent(call: Call, id: str, target: str = "") -> Row:
    if call.method != "GET" and not call.admin:
        raise forbidden("schedule_agent")
    raise Refusal(404, f"Agent {id} could not be found.", "AgentNotFound")
