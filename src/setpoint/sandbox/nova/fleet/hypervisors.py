"""Hypervisors. Their figures are Placement's, so they never lag as a real cloud's do."""

import time

from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.paging import Page, listing, page
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova.base import before, route
from setpoint.sandbox.nova.fleet import hosts

_FIGURES = {"vcpus": "VCPU", "memory_mb": "MEMORY_MB", "local_gb": "DISK_GB"}


def _view(call: Call, host: Row) -> Row:
    by_uuid = call.version >= 53
    shown = {
        "id": host["node_id"] if by_uuid else host["_seq"],
        "hypervisor_hostname": host["node_name"],
        "state": "up" if hosts.is_up(host) else "down",
        "status": "disabled" if host["disabled"] else "enabled",
    }
    if by_uuid and call.flag("with_servers"):
        servers = call.cloud.servers.find("host", host["id"])
        if servers or call.version >= 75:
            shown["servers"] = [
                {"uuid": each["id"], "name": f"instance-{each['_seq']:08x}"} for each in servers
            ]
    if call.path == "/os-hypervisors":
        return shown
    service = {"id": host["service_id"] if by_uuid else host["_seq"], "host": host["id"]}
    shown |= {"service": service | {"disabled_reason": host["disabled_reason"]}, "host_ip": "192.0.2.1"}
    return shown | {"hypervisor_type": "sandbox"} | before(call, 88, _usage(call, host))


def _usage(call: Call, host: Row) -> Row:
    provider = call.cloud.providers.get(host["node_id"]) or {"inventories": {}, "used": {}}
    usage = {"running_vms": call.cloud.servers.count("host", host["id"])}
    for name, resource in _FIGURES.items():
        usage[name] = provider["inventories"].get(resource, {}).get("total", 0)
        usage[f"{name}_used"] = provider["used"].get(resource, 0)
    return usage


@route("GET", "/os-hypervisors")
@route("GET", "/os-hypervisors/detail")
def list_hypervisors(call: Call) -> Row:
    call.require_admin("os_compute_api:os-hypervisors:list")
    known = [host for host in call.cloud.hosts.all() if not host["cell_down"]]
    found = [host for host in known if host["mapped"]]
    pattern = call.param("hypervisor_hostname_pattern") if call.version >= 53 else None
    if pattern is None and call.version >= 33:
        nodes = {str(host["node_id" if call.version >= 53 else "_seq"]): host for host in known}
        rows = {id: {"id": id, "_seq": host["_seq"]} for id, host in nodes.items()}
        whole = page(call, list(rows.values()), rows.get, order=("_seq", "asc"))
        # Nova drops unmapped hosts after paging, and then takes the short page for the last.
        mapped = [nodes[row["id"]] for row in whole.rows if nodes[row["id"]]["mapped"]]
        shown = Page(mapped, whole.next_query if len(mapped) == len(whole.rows) else None)
        return listing(call, "hypervisors", shown, lambda host: _view(call, host))
    if pattern is not None:
        if {"limit", "marker"} & call.query.keys():
            raise Refusal(400, "Paging over hypervisors with a hostname pattern is not supported.")
        if not (found := [host for host in found if pattern.lower() in host["node_name"].lower()]):
            raise Refusal(404, f"No hypervisor matching '{pattern}' could be found.")
    return {"hypervisors": [_view(call, host) for host in found]}


@route("GET", "/os-hypervisors/{}/uptime")
def show_uptime(call: Call, id: str) -> Row:
    """A host tells its uptime, as libvirt's do, once it is given `booted_at`. Nova's fake driver does not."""
    call.require_admin("os_compute_api:os-hypervisors:uptime")
    if call.version >= 88 or (host := call.cloud.hosts.first("node_id", id)) is None:
        raise Refusal(404, f"Hypervisor with ID '{id}' could not be found.")
    if not hosts.is_up(host):
        raise Refusal(400, f"Compute service of {host['id']} is unavailable at this time.")
    if "booted_at" not in host:
        raise Refusal(501, "The requested functionality is not supported.")
    hours, minutes = divmod(int(time.time() - host["booted_at"]) // 60, 60)
    days = f"{hours // 24} day{'s' * (hours >= 48)}, " if hours >= 24 else ""
    rest = f"{hours % 24:2}:{minutes:02}" if hours % 24 else f"{minutes} min"
    uptime = f" {time.strftime('%H:%M:%S')} up {days}{rest},  0 users,  load average: 0.00, 0.00, 0.00\n"
    return {"hypervisor": _view(call, host) | {"uptime": uptime}}
