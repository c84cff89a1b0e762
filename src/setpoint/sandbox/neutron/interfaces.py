"""Router interfaces: ports that join a router to a subnet."""

from ipaddress import ip_address, ip_network

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, as_service
from setpoint.sandbox.core.cloud import ROUTER_INTERFACE
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.neutron import addresses
from setpoint.sandbox.neutron.collection import bad_request, route
from setpoint.sandbox.neutron.ports import PORTS
from setpoint.sandbox.neutron.routers import ROUTERS, check_no_overlap, router_ports, subnets_of
from setpoint.sandbox.neutron.subnets import SUBNETS


def _ends(call: Call) -> tuple[str | None, str | None]:
    body = call.body if isinstance(call.body, dict) else {}
    if "subnet_id" not in body and "port_id" not in body:
        raise bad_request("router", "Either subnet_id or port_id must be specified")
    try:
        checks.record(dict.fromkeys(("subnet_id", "port_id"), checks.identifier), closed=False)(body)
    except ValueError as error:
        raise bad_request("router", str(error)) from None
    return body.get("subnet_id"), body.get("port_id")


def _summary(router: Row, port: Row) -> Row:
    subnets = [held["subnet_id"] for held in port["fixed_ips"]]
    ends = {"port_id": port["id"], "network_id": port["network_id"], "subnet_id": subnets[0]}
    return {"id": router["id"], "project_id": router["project_id"], **ends, "subnet_ids": subnets}


@route("PUT", "/routers/{}/add_router_interface")
def add_interface(call: Call, id: str) -> Row:
    router = ROUTERS.get(call, id)
    subnet_id, port_id = _ends(call)
    if subnet_id and port_id:
        raise bad_request("router", "Cannot specify both subnet-id and port-id")
    port = attach_subnet(call, router, subnet_id) if subnet_id else _attach_port(call, router, str(port_id))
    ROUTERS.touch(call.cloud, router)
    added = [held for held in port["fixed_ips"] if subnet_id in (None, held["subnet_id"])]
    return _summary(router, port | {"fixed_ips": added})


def attach_subnet(call: Call, router: Row, subnet_id: str) -> Row:
    subnet = SUBNETS.get(call, subnet_id)
    if not call.owns(subnet):
        raise bad_request("router", f"subnet {subnet_id} belongs to another project")
    if not subnet["gateway_ip"]:
        raise bad_request("router", "Subnet for router interface must have a gateway IP")
    if subnet["ipv6_address_mode"] and not subnet["ipv6_ra_mode"]:
        raise bad_request("router", f"IPv6 subnet {subnet_id} expects its RAs from an external router")
    check_no_overlap(call.cloud, router, subnet)
    wish = {"subnet_id": subnet_id, "ip_address": subnet["gateway_ip"]}
    if subnet["ip_version"] == 6 and (port := _ipv6_port(call, router, subnet["network_id"])):
        held = addresses.assign(call.cloud, port, [*port["fixed_ips"], wish])
        return PORTS.touch(call.cloud, port, fixed_ips=held)
    fields = {
        "network_id": subnet["network_id"],
        "fixed_ips": [wish],
        "device_id": router["id"],
        "device_owner": ROUTER_INTERFACE,
    }
    return PORTS.create(as_service(call.cloud, router["project_id"]), fields)


def _ipv6_port(call: Call, router: Row, network_id: str) -> Row | None:
    """One port serves all of a network's IPv6 subnets."""
    for port in router_ports(call.cloud, router["id"], ROUTER_INTERFACE):
        if port["network_id"] == network_id and any(":" in held["ip_address"] for held in port["fixed_ips"]):
            return port
    return None


def _attach_port(call: Call, router: Row, port_id: str) -> Row:
    port = PORTS.get(call, port_id)
    if port["device_id"]:
        raise Refusal(409, f"Port {port_id} already has an attached device {port['device_id']}.", "PortInUse")
    subnets = subnets_of(call.cloud, [port])
    if not subnets:
        raise bad_request("router", "Router port must have at least one fixed IP")
    if sum(subnet["ip_version"] == 4 for subnet in subnets) > 1:
        raise bad_request("router", "Cannot have multiple IPv4 subnets on router port")
    for subnet in subnets:
        check_no_overlap(call.cloud, router, subnet)
    return PORTS.touch(call.cloud, port, device_id=router["id"], device_owner=ROUTER_INTERFACE)


@route("PUT", "/routers/{}/remove_router_interface")
def remove_interface(call: Call, id: str) -> Row:
    cloud, router = call.cloud, ROUTERS.get(call, id)
    subnet_id, port_id = _ends(call)
    port = _interface(call, router, subnet_id, port_id)
    kept = [] if port_id else [held for held in port["fixed_ips"] if held["subnet_id"] != subnet_id]
    leaving = port | {"fixed_ips": [held for held in port["fixed_ips"] if held not in kept]}
    for subnet in subnets_of(cloud, [leaving]):
        span = ip_network(subnet["cidr"])
        stuck = (
            f"Router interface for subnet {subnet['id']} on router {id} cannot be deleted, as it is required"
        )
        if any(ip_address(each["nexthop"]) in span for each in router["routes"]):
            raise Refusal(409, f"{stuck} by one or more routes.", "RouterInterfaceInUseByRoute")
        if any(each["subnet_id"] == subnet["id"] for each in cloud.vpn_services.find("router_id", id)):
            raise Refusal(409, f"{stuck} by a VPN service.", "SubnetInUseByVPNService")
        forwarded = any(
            each["_subnet_id"] == subnet["id"] for each in cloud.forwardings.find("_router_id", id)
        )
        if forwarded or cloud.floating_ips.first("path", f"{id}/{subnet['id']}"):
            raise Refusal(409, f"{stuck} by one or more floating IPs.", "RouterInterfaceInUseByFloatingIP")
    if kept:
        PORTS.touch(cloud, port, fixed_ips=kept)
    else:
        PORTS.delete(call, port | {"device_owner": ""})
    ROUTERS.touch(cloud, router)
    return _summary(router, leaving)


def _interface(call: Call, router: Row, subnet_id: str | None, port_id: str | None) -> Row:
    ports = router_ports(call.cloud, router["id"], ROUTER_INTERFACE)
    if port_id:
        ports = [port for port in ports if port["id"] == port_id]
        if not ports:
            message = f"Router {router['id']} does not have an interface with id {port_id}"
            raise Refusal(404, message, "RouterInterfaceNotFound")
    else:
        SUBNETS.get(call, str(subnet_id))
    for port in ports:
        if subnet_id in (None, *(held["subnet_id"] for held in port["fixed_ips"])):
            return port
    if port_id:
        raise Refusal(400, f"Port {port_id} has no address on subnet {subnet_id}.", "SubnetMismatchForPort")
    message = f"Router {router['id']} has no interface on subnet {subnet_id}"
    raise Refusal(404, message, "RouterInterfaceNotFoundForSubnet")
