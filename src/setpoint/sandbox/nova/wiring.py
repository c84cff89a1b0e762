"""A server's ports. Its `_ports` lists them in the order of attaching, and says which of them Nova made."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, as_service
from setpoint.sandbox.core.cloud import UNLIMITED, Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.neutron import topology
from setpoint.sandbox.neutron.networks import NETWORKS
from setpoint.sandbox.neutron.ports import PORTS
from setpoint.sandbox.neutron.security_groups import default_group
from setpoint.sandbox.nova.base import TAG

_WISH = {
    "uuid": checks.identifier,
    "port": checks.optional(checks.identifier),
    "fixed_ip": checks.address,
    "tag": TAG,
}


def networks_field(value: object) -> object:
    return value if value in ("auto", "none") else checks.list_of(checks.record(_WISH))(value)


def wishes(call: Call, asked: list[Row] | str | None) -> list[Row]:
    """The interfaces that a request asks for, once they are seen to be possible."""
    if asked == "none":
        return []
    result = asked if isinstance(asked, list) and asked else _default_wishes(call, allocate=asked == "auto")
    for wish in result:
        check_wish(call, wish, missing=400)
    given = [wish["port"] for wish in result if wish.get("port")]
    if len(set(given)) < len(given):
        raise Refusal(400, "The request names a port twice.")
    limit = call.cloud.quota(call.project_id, "network.port")
    if limit != UNLIMITED and (needed := len(result) - len(given)):
        used = call.cloud.ports.count("project_id", call.project_id)
        if used + needed > limit:
            raise Refusal(403, "Maximum number of ports exceeded")
    return result


def _default_wishes(call: Call, *, allocate: bool) -> list[Row]:
    networks = call.cloud.networks
    own = [each for each in networks.find("project_id", call.project_id) if each["admin_state_up"]]
    usable = {network["id"] for network in own + networks.find("shared", True)}
    if len(usable) > 1:
        raise Refusal(409, "Multiple possible networks found, use a Network ID to be more specific.")
    if allocate and not usable:
        try:
            usable = {topology.allocate(call)["id"]}
        except Refusal:
            message = f"Unable to automatically allocate a network for project {call.project_id}"
            raise Refusal(400, message) from None
    return [{"uuid": id} for id in usable]


def check_wish(call: Call, wish: Row, *, missing: int) -> None:
    """`missing` is the status for a port or network that does not exist."""
    if wish.get("port"):
        _check_port(call, wish, missing)
        return
    cloud, id = call.cloud, wish.get("uuid")
    network = cloud.networks.get(id)
    if network is None or not NETWORKS.visible(call, network):
        raise Refusal(missing, f"Network {id} could not be found.")
    if not cloud.subnets.count("network_id", id):
        raise Refusal(400, f"Network {id} requires a subnet in order to boot instances on.")
    for holder in cloud.ports.find("ip_address", wish["fixed_ip"]) if wish.get("fixed_ip") else ():
        if holder["network_id"] == id and PORTS.visible(call, holder):
            taken = f"Fixed IP address {wish['fixed_ip']} is already in use"
            raise Refusal(400, f"{taken} on instance {holder['device_id']}.")


def _check_port(call: Call, wish: Row, missing: int) -> None:
    id = wish["port"]
    if wish.get("fixed_ip"):
        raise Refusal(400, f"A fixed IP cannot be given together with port {id}, which has its own.")
    port = call.cloud.ports.get(id)
    if port is None or not PORTS.visible(call, port):
        raise Refusal(missing, f"Port id {id} could not be found.")
    if port["device_id"]:
        raise Refusal(409, f"Port {id} is still in use.")
    if not port["fixed_ips"] and port["ip_allocation"] == "immediate":
        raise Refusal(400, f"Port {id} requires a FixedIP in order to be used.")


def security_group_ids(call: Call, names: list[str]) -> list[str]:
    groups, ids = call.cloud.security_groups, []
    default_group(call.cloud, call.project_id)
    for name in names:
        candidates = groups.find_any("id", [name]) or groups.find("name", name)
        found = [group["id"] for group in candidates if group["project_id"] == call.project_id]
        if not found:
            raise Refusal(400, f"Unable to find security_group with name or id '{name}'")
        if len(found) > 1:
            raise Refusal(409, f"Multiple security groups found matching '{name}'. Use an ID.")
        ids += found
    return ids


def plug(cloud: Cloud, server: Row, wish: Row, groups: list[str]) -> Row:
    """Bind the port that is wished for, or a new one. The next `save` of the server stores the link."""
    service = as_service(cloud, server["project_id"])
    if wish.get("port"):
        _check_port(service, wish, 404)
        port = cloud.ports[wish["port"]]
        if port["project_id"] != server["project_id"] or port["dns_name"] not in ("", server["hostname"]):
            raise Refusal(400, f"Port {port['id']} not usable for instance {server['id']}.")
        port = PORTS.update(service, port, _binding(server) | {"dns_name": server["hostname"]})
    else:
        network = NETWORKS.get(service, wish["uuid"])
        if network["project_id"] != server["project_id"] and not network["shared"]:
            raise Refusal(403, f"It is not allowed to create an interface on external network {wish['uuid']}")
        fields: Row = {"network_id": network["id"], "dns_name": server["hostname"], **_binding(server)}
        if wish.get("fixed_ip"):
            fields["fixed_ips"] = [{"ip_address": wish["fixed_ip"]}]
        if groups and groups != [default_group(cloud, server["project_id"])["id"]]:
            fields["security_groups"] = groups
        port = PORTS.create(service, fields)
    server["_ports"].append({"id": port["id"], "made": not wish.get("port"), "tag": wish.get("tag")})
    return port


def unplug(cloud: Cloud, server: Row, port_id: str | None = None) -> None:
    """Let go of this port, or of all. One that Nova made is deleted."""
    service = as_service(cloud, server["project_id"])
    made = {link["id"] for link in server["_ports"] if link["made"]}
    for port in cloud.ports.find("device_id", server["id"]):
        if port_id not in (None, port["id"]):
            continue
        if port["id"] in made:
            PORTS.delete(service, port)
        else:
            PORTS.update(service, port, dict.fromkeys((*_binding(server), "dns_name"), ""))
    server["_ports"] = [link for link in server["_ports"] if port_id not in (None, link["id"])]


def rebind(cloud: Cloud, server: Row) -> None:
    for port in ports(cloud, server):
        PORTS.update(as_service(cloud, server["project_id"]), port, _binding(server))


def ports(cloud: Cloud, server: Row) -> list[Row]:
    found = (cloud.ports.get(link["id"]) for link in server["_ports"])
    return [port for port in found if port and port["device_id"] == server["id"]]


def _binding(server: Row) -> Row:
    owner = f"compute:{server['zone'] or 'nova'}"
    return {"device_id": server["id"], "device_owner": owner, "binding:host_id": server["host"] or ""}
