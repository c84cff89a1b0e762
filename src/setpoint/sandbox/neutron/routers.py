"""Routers, with their gateways and routes."""

from ipaddress import ip_address, ip_network

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, as_service
from setpoint.sandbox.core.cloud import ROUTER_INTERFACE, UNLIMITED, Cloud
from setpoint.sandbox.core.store import Row, Table
from setpoint.sandbox.neutron.collection import (
    NAMED,
    REFERENCE,
    ROUTES,
    Collection,
    Field,
    admin_only,
    bad_request,
    forbidden,
    route,
)
from setpoint.sandbox.neutron.networks import NETWORKS, ZONE_HINTS, check_zones
from setpoint.sandbox.neutron.ports import FIXED_IPS, PORTS, ROUTER_GATEWAY
from setpoint.sandbox.neutron.qos import QOS_POLICIES

GATEWAY = checks.record(
    {
        "network_id": checks.identifier,
        "enable_snat": checks.boolean,
        "external_fixed_ips": checks.optional(FIXED_IPS),
        "qos_policy_id": REFERENCE,
    },
    ["network_id"],
)


def router_ports(cloud: Cloud, router_id: str, *owners: str) -> list[Row]:
    return [port for port in cloud.ports.find("device_id", router_id) if port["device_owner"] in owners]


def gateway_port(cloud: Cloud, router_id: str) -> Row | None:
    return next(iter(router_ports(cloud, router_id, ROUTER_GATEWAY)), None)


def subnets_of(cloud: Cloud, ports: list[Row]) -> list[Row]:
    return [cloud.subnets[held["subnet_id"]] for port in ports for held in port["fixed_ips"]]


def check_no_overlap(cloud: Cloud, router: Row, subnet: Row) -> None:
    for other in subnets_of(cloud, router_ports(cloud, router["id"], ROUTER_INTERFACE, ROUTER_GATEWAY)):
        if other["id"] == subnet["id"]:
            raise bad_request("router", f"Router already has a port on subnet {subnet['id']}")
        if ip_network(other["cidr"]).overlaps(ip_network(subnet["cidr"])):
            clash = f"Cidr {subnet['cidr']} of subnet {subnet['id']} overlaps with cidr {other['cidr']}"
            raise bad_request("router", f"{clash} of subnet {other['id']}")


class Routers(Collection):
    key, path, title = "router", "/routers", "Router"
    fields = NAMED | {
        "admin_state_up": Field(checks.boolean, True),
        "external_gateway_info": Field(lambda value: GATEWAY(value) if value else None),
        "routes": Field(ROUTES, [], create=False),
        "availability_zone_hints": ZONE_HINTS,
        "distributed": admin_only(checks.boolean),
        "ha": admin_only(checks.boolean),
    }

    def table(self, cloud: Cloud) -> Table:
        return cloud.routers

    def derived(self, call: Call, row: Row) -> Row:
        port = gateway_port(call.cloud, row["id"])
        gateway = port and {
            "network_id": port["network_id"],
            "external_fixed_ips": port["fixed_ips"],
            **row["_gateway"],
        }
        return {"external_gateway_info": gateway, "availability_zones": [], "flavor_id": None}

    def prepare(self, call: Call, row: Row) -> None:
        check_zones(call.cloud, row["availability_zone_hints"])
        row |= {"status": "ACTIVE", "distributed": row.get("distributed", False), "ha": row.get("ha", False)}
        row["_gateway"] = _set_gateway(call, row, row.pop("external_gateway_info", None))

    def change(self, call: Call, row: Row, changes: Row) -> None:
        if "external_gateway_info" in changes:
            changes["_gateway"] = _set_gateway(call, row, changes.pop("external_gateway_info"))
        if "routes" in changes:
            _check_routes(call.cloud, row, changes["routes"])
        if row["admin_state_up"] and any(
            changes.get(name, row[name]) != row[name] for name in ("distributed", "ha")
        ):
            raise bad_request("router", "set admin_state_up to False before changing distributed or ha")

    def release(self, call: Call, row: Row) -> None:
        if ports := router_ports(call.cloud, row["id"], ROUTER_INTERFACE):
            held = ", ".join(port["id"] for port in ports)
            raise Refusal(409, f"Router {row['id']} has ports still attached: {held}", "RouterInUse")
        _set_gateway(call, row, None)


def _set_gateway(call: Call, router: Row, wanted: Row | None) -> Row:
    """Make, change or remove the gateway's port, and return the gateway's other settings."""
    cloud, port = call.cloud, gateway_port(call.cloud, router["id"])
    if wanted:
        _check_gateway(call, wanted)
    if port and port["network_id"] != (wanted or {}).get("network_id"):
        if cloud.floating_ips.first("router_id", router["id"]) or cloud.forwardings.first(
            "_router_id", router["id"]
        ):
            message = (
                f"Gateway cannot be updated for router {router['id']}, since a gateway to external network "
                f"{port['network_id']} is required by one or more floating IPs."
            )
            raise Refusal(409, message, "RouterExternalGatewayInUseByFloatingIp")
        if cloud.vpn_services.first("router_id", router["id"]):
            raise Refusal(409, f"Router {router['id']} is used by a VPN service.", "RouterInUse")
        cloud.ports.remove(port)
        port = None
    if not wanted:
        return {}
    fixed = {"fixed_ips": wanted["external_fixed_ips"]} if wanted.get("external_fixed_ips") else {}
    if port is None:
        for subnet in cloud.subnets.find("network_id", wanted["network_id"]):
            check_no_overlap(cloud, router, subnet)
        owner = {"device_id": router["id"], "device_owner": ROUTER_GATEWAY}
        PORTS.create(as_service(cloud, ""), {"network_id": wanted["network_id"], **owner, **fixed})
    elif fixed:
        PORTS.update(as_service(cloud, ""), port, fixed)
    policy = {"qos_policy_id": wanted["qos_policy_id"]} if wanted.get("qos_policy_id") else {}
    return {"enable_snat": wanted.get("enable_snat", True), **policy}


def _check_gateway(call: Call, wanted: Row) -> None:
    for name in ("enable_snat", "external_fixed_ips"):
        if wanted.get(name) is not None and not call.admin:
            raise forbidden(
                f"{'create' if call.method == 'POST' else 'update'}_router:external_gateway_info:{name}"
            )
    if not NETWORKS.get(call, wanted["network_id"])["router:external"]:
        raise bad_request("router", f"Network {wanted['network_id']} is not an external network")
    QOS_POLICIES.check_reference(call, wanted)


def _check_routes(cloud: Cloud, router: Row, routes: list[Row]) -> None:
    limit = cloud.quota(router["project_id"], "network.router_route")
    if limit != UNLIMITED and len(routes) > limit:
        raise Refusal(409, "Quota exceeded for resources: ['router_route'].", "OverQuota")
    ports = router_ports(cloud, router["id"], ROUTER_INTERFACE, ROUTER_GATEWAY)
    own = {held["ip_address"] for port in ports for held in port["fixed_ips"]}
    spans = [ip_network(subnet["cidr"]) for subnet in subnets_of(cloud, ports)]
    for each in routes:
        if each["nexthop"] in own or not any(ip_address(each["nexthop"]) in span for span in spans):
            reason = "is used by router" if each["nexthop"] in own else "is not connected with router"
            raise Refusal(400, f"Invalid format for routes: {routes}, the nexthop {reason}", "InvalidRoutes")


@route("PUT", "/routers/{}/add_extraroutes")
@route("PUT", "/routers/{}/remove_extraroutes")
def change_routes(call: Call, id: str) -> Row:
    if "extraroute-atomic" in call.cloud.withheld:
        raise Refusal(404, "The resource could not be found.", "HTTPNotFound")
    router = ROUTERS.get(call, id)
    given = checks.checked("routes", call.section("router").get("routes"), ROUTES)
    routes = [each for each in router["routes"] if each not in given]
    routes += given if call.path.endswith("add_extraroutes") else []
    return {"router": ROUTERS.view(call, ROUTERS.update(call, router, {"routes": routes}))}


ROUTERS = Routers()
