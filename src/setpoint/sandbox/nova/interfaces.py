"""Attaching ports to a server that exists, and detaching them."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.schedule import transition
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import states, wiring
from setpoint.sandbox.nova.base import TAG, route, section, since

_STATES = ("active", "paused", "stopped")


def _view(call: Call, server: Row, port: Row) -> Row:
    tag = next((link["tag"] for link in server["_ports"] if link["id"] == port["id"]), None)
    return {
        "net_id": port["network_id"],
        "port_id": port["id"],
        "mac_addr": port["mac_address"],
        "port_state": port["status"],
        "fixed_ips": port["fixed_ips"],
    } | since(call, 70, {"tag": tag})


def _attached(call: Call, server: Row, port_id: str) -> Row:
    port = call.cloud.ports.get(port_id)
    if port is None or port["device_id"] != server["id"]:
        raise Refusal(404, f"Port {port_id} is not attached to instance {server['id']}.")
    return port


@route("GET", "/servers/{}/os-interface")
def list_interfaces(call: Call, id: str) -> Row:
    server = states.get(call, id)
    call.notice(server)
    ports = call.cloud.ports.find("device_id", id)
    return {"interfaceAttachments": [_view(call, server, port) for port in ports]}


@route("GET", "/servers/{}/os-interface/{}")
def show_interface(call: Call, id: str, port_id: str) -> Row:
    server = states.get(call, id)
    call.notice(server)
    return {"interfaceAttachment": _view(call, server, _attached(call, server, port_id))}


@route("POST", "/servers/{}/os-interface")
def attach_interface(call: Call, id: str) -> Row:
    addresses = checks.list_of(checks.record({"ip_address": checks.address}, ["ip_address"]), longest=1)
    fields = {"net_id": checks.identifier, "port_id": checks.identifier, "fixed_ips": addresses}
    given = section(call, "interfaceAttachment", fields | since(call, 49, {"tag": TAG}))
    server = states.get(call, id)
    if "net_id" in given and "port_id" in given:
        raise Refusal(400, "Must not input both network_id and port_id")
    if given.get("fixed_ips") and "net_id" not in given:
        raise Refusal(400, "Must input network_id when request IP address")
    states.require(call, server, "attach_interface", _STATES)
    wish = {"uuid": given.get("net_id"), "port": given.get("port_id"), "tag": given.get("tag")}
    wish["fixed_ip"] = given["fixed_ips"][0]["ip_address"] if given.get("fixed_ips") else None
    if wish["uuid"] or wish["port"]:
        wiring.check_wish(call, wish, missing=404)
    else:
        wish |= wiring.wishes(call, "auto")[0]
    port = wiring.plug(call.cloud, server, wish, [])
    states.record(call, server, "attach_interface")
    states.save(call.cloud, server)
    return {"interfaceAttachment": _view(call, server, port)}


@route("DELETE", "/servers/{}/os-interface/{}")
def detach_interface(call: Call, id: str, port_id: str) -> Reply:
    server = states.get(call, id)
    states.require(call, server, "detach_interface", _STATES)
    _attached(call, server, port_id)
    request_id = states.record(call, server, "detach_interface")
    states.save(call.cloud, server)
    call.cloud.schedule.start("interface.detach", id, shows_on=port_id, port=port_id, request_id=request_id)
    return Reply(202)


@transition("interface.detach", fallible=True)
def _detached(cloud: Cloud, job: Row) -> None:
    if server := cloud.servers.get(job["id"]):
        if job["failed"]:
            states.action_failed(server, job)
        else:
            wiring.unplug(cloud, server, job["port"])
        states.save(cloud, server)
