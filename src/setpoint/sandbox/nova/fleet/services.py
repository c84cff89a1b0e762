"""Compute services, as from version 2.53."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.clock import NAIVE
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.schedule import FALLIBLE
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova.base import needs_version, route, since
from setpoint.sandbox.nova.fleet import hosts, migrations
from setpoint.sandbox.placement import ledger

BINARY = "nova-compute"
CLEANUP = "provider.cleanup"
"""With `fail_next`, deleting a service leaves its providers and allocations behind, and says nothing."""
FALLIBLE.add(CLEANUP)


def _view(call: Call, host: Row) -> Row:
    if host["cell_down"]:
        return {"binary": BINARY, "host": host["id"], "status": "UNKNOWN"}
    return {
        "id": host["service_id"] if call.version >= 53 else host["_seq"],
        "binary": BINARY,
        "host": host["id"],
        "zone": host["zone"],
        "status": "disabled" if host["disabled"] else "enabled",
        "state": "up" if hosts.is_up(host) else "down",
        "updated_at": host["stopped_at"] or call.cloud.clock.stamp(NAIVE),
        "disabled_reason": host["disabled_reason"],
    } | since(call, 11, {"forced_down": host["forced_down"]})


def _get(call: Call, id: str) -> Row:
    call.require_admin("os_compute_api:os-services:update")
    needs_version(call, 53)
    if (host := call.cloud.hosts.first("service_id", checks.checked("id", id, checks.identifier))) is None:
        raise Refusal(404, f"Service {id} not found.")
    return host


@route("GET", "/os-services")
def list_services(call: Call) -> Row:
    call.require_admin("os_compute_api:os-services:list")
    table, name = call.cloud.hosts, call.param("host")
    found = table.find_any("id", [name]) if name else table.all()
    shown = [host for host in found if call.version >= 69 or not host["cell_down"]]
    return {"services": [_view(call, host) for host in shown if call.param("binary") in (None, BINARY)]}


@route("PUT", "/os-services/{}")
def update_service(call: Call, id: str) -> Row:
    fields = {
        "status": checks.one_of("enabled", "disabled"),
        "disabled_reason": checks.text(shortest=1),
        "forced_down": checks.boolean,
    }
    host, given = _get(call, id), checks.checked("service", call.body, checks.record(fields))
    if not given.keys() & {"status", "forced_down"}:
        raise Refusal(400, "No updates were requested. Fields 'status' or 'forced_down' should be specified.")
    if given.get("status") == "enabled" and "disabled_reason" in given:
        raise Refusal(400, "Specifying 'disabled_reason' with status 'enabled' is invalid.")
    if given.get("forced_down") is False and hosts.evacuations(call.cloud, host):
        raise Refusal(400, "Unable to force up the service, as 'done' evacuation migration records remain.")
    if "status" in given:
        host |= {"disabled": given["status"] == "disabled", "disabled_reason": given.get("disabled_reason")}
    call.cloud.hosts.save(host, forced_down=given.get("forced_down", host["forced_down"]))
    return {"service": _view(call, host)}


@route("DELETE", "/os-services/{}")
def delete_service(call: Call, id: str) -> Reply:
    cloud, host = call.cloud, _get(call, id)
    if cloud.servers.count("host", host["id"]):
        raise Refusal(409, "Unable to delete compute service that is hosting instances.")
    if any(each["status"] not in migrations.FINISHED for each in migrations.involving(cloud, host["id"])):
        raise Refusal(409, "Unable to delete compute service that has in-progress migrations.")
    for membership in cloud.memberships.find("host", host["id"]):
        cloud.memberships.remove(membership)
    if cloud.schedule.doomed[CLEANUP] > 0:
        cloud.schedule.doomed[CLEANUP] -= 1
    else:
        _clean_up(cloud, host)
    cloud.hosts.remove(host)
    return Reply(204)


def _clean_up(cloud: Cloud, host: Row) -> None:
    hosts.release_evacuated(cloud, host)
    for provider in reversed(cloud.providers.find("root", host["node_id"])):
        if not ledger.obstacle_to_deletion(cloud, provider):
            cloud.providers.remove(provider)
