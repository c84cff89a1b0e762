"""Choosing and starting the move of one server, and explaining why one failed."""

import hashlib
from collections.abc import Collection

from setpoint.hosts import nova
from setpoint.hosts.nova import HOST, TASK, Record
from setpoint.hosts.spec import EvictionSpec, Policy
from setpoint.model.cloud import Cloud, CloudError

DESCRIPTIONS = {
    Policy.LIVE: "live migration",
    Policy.COLD: "cold migration",
    Policy.STOP: "stop",
    Policy.EVACUATE: "evacuation",
}
_METHODS = {
    Policy.LIVE: {"ACTIVE": Policy.LIVE, "PAUSED": Policy.LIVE, "SHUTOFF": Policy.COLD},
    Policy.COLD: {"ACTIVE": Policy.COLD, "SHUTOFF": Policy.COLD},
    Policy.STOP: {"ACTIVE": Policy.STOP, "ERROR": Policy.STOP},
    Policy.EVACUATE: dict.fromkeys(("ACTIVE", "SHUTOFF", "ERROR"), Policy.EVACUATE),
}
_VM_STATES = {"active": "ACTIVE", "stopped": "SHUTOFF", "paused": "PAUSED", "error": "ERROR"}
_REMEDIES = {
    "SUSPENDED": "resume it, or let it stay with the stop policy",
    "RESCUE": "unrescue it",
    "ERROR": "repair, reset or delete it",
    "VERIFY_RESIZE": "confirm or revert its resize",
    "SHELVED": "offload it",
    "PAUSED": "unpause it, or use the live policy",
    "SOFT_DELETED": "force its deletion, or restore it",
}
_OFF = ("SHUTOFF", "SUSPENDED", "SHELVED", "SOFT_DELETED")
_FINISHED = {"confirmed", "reverted", "error", "failed", "completed", "cancelled", "done"}
_SHUT_DOWN = 4
_ARRIVES_STOPPED = "2.95"
_EVENT_DETAILS = "2.84"


def is_left_out(spec: EvictionSpec, server: Record) -> bool:
    return server["id"] in spec.skip_servers or server["tenant_id"] in spec.skip_projects


def stays_off(spec: EvictionSpec, server: Record) -> bool:
    """Whether the server is not running, and the policy lets it stay on the host."""
    return Policy.STOP in spec.policies and server["status"] in _OFF


def stop_tag(host: str) -> str:
    """The tag of a server that was stopped to drain this host. A tag is too short for the host's name."""
    return f"setpoint-stopped-{hashlib.sha256(host.encode()).hexdigest()[:16]}"


async def tag_as_stopped(cloud: Cloud, server: Record) -> None:
    """Nova tags no server that is in ERROR, so such a one is tagged once it has stopped."""
    if (tag := stop_tag(server[HOST])) not in server["tags"] and server["status"] in ("ACTIVE", "SHUTOFF"):
        await cloud.compute.put(f"/servers/{server['id']}/tags/{tag}", version=nova.VERSION)


def is_moving(server: Record) -> bool:
    moving = (server[TASK] or "").startswith(("migrating", "resize", "rebuild"))
    return moving or server["status"] in ("MIGRATING", "RESIZE", "VERIFY_RESIZE", "REVERT_RESIZE")


async def under_way(cloud: Cloud, host: str, ours: Collection[str] = ()) -> dict[str, Record]:
    """The migrations to or from the host that are under way, by server id.

    A record that was never closed is stale unless its server is moving. That is not checked for `ours`.
    """
    found = await cloud.compute.listing("/os-migrations", "migrations", {"host": host}, version=nova.VERSION)
    newest = {each["instance_uuid"]: each for each in reversed(found)}
    result = {}
    for id, each in newest.items():
        is_open = each["status"] not in _FINISHED and host in (each["source_compute"], each["dest_compute"])
        if is_open and (id in ours or ((server := await nova.server(cloud, id)) and is_moving(server))):
            result[id] = each
    return result


def busy_with(spec: EvictionSpec, server: Record) -> str | None:
    task: str | None = server[TASK] or ("building" if server["status"] == "BUILD" else None)
    if spec.policy is Policy.EVACUATE and task and not task.startswith(("rebuild", "deleting")):
        return None  # A dead host will never finish it.
    return task


def methods_for(spec: EvictionSpec, server: Record) -> list[Policy]:
    """The methods that the policies give for a server in its state, in order."""
    if stays_off(spec, server) and stop_tag(spec.host) in server["tags"]:
        return []
    state = _VM_STATES.get(server["OS-EXT-STS:vm_state"], "")
    return list(dict.fromkeys(filter(None, (_METHODS[policy].get(state) for policy in spec.policies))))


def why_unmovable(spec: EvictionSpec, state: str) -> str:
    if spec.policy is Policy.EVACUATE:
        return f"Nova cannot evacuate a server that is {state}: reset its state first"
    return f"it is {state}" + (f": {_REMEDIES[state]}" if state in _REMEDIES else "")


async def send(cloud: Cloud, server: Record, method: str, target: str | None) -> None:
    """Ask Nova to move a server. The scheduler still checks `target`, and an accepted move may yet fail."""
    version, host = nova.VERSION, {"host": target} if target else {}
    # A failed evacuation leaves even a stopped server in ERROR, and the next would start it.
    was_off = method == Policy.EVACUATE and server["OS-EXT-STS:power_state"] == _SHUT_DOWN
    if was_off and await cloud.compute.supports(_ARRIVES_STOPPED):
        version = _ARRIVES_STOPPED
    action = {
        Policy.LIVE: {"os-migrateLive": {"host": target, "block_migration": "auto"}},
        Policy.COLD: {"migrate": host or None},
        Policy.STOP: {"os-stop": None},
        Policy.EVACUATE: {"evacuate": host},
    }[Policy(method)]
    if method == Policy.STOP:
        await tag_as_stopped(cloud, server)
    await nova.act(cloud, server["id"], action, version)


async def abort(cloud: Cloud, migration: Record) -> bool:
    """Try to abort a migration. Only a live one can be aborted, and only until it switches over."""
    if migration["migration_type"] != "live-migration":
        return False
    path = f"/servers/{migration['instance_uuid']}/migrations/{migration['id']}"
    try:
        await cloud.compute.delete(path, version=nova.VERSION)
    except CloudError:
        return False
    return True


async def force_complete(cloud: Cloud, migration: Record) -> bool:
    """Try to make a running live migration finish. Nova pauses the guest, or switches to post-copy."""
    if (migration["migration_type"], migration["status"]) != ("live-migration", "running"):
        return False
    path = f"/servers/{migration['instance_uuid']}/migrations/{migration['id']}/action"
    try:
        await cloud.compute.post(path, {"force_complete": None}, version=nova.VERSION)
    except CloudError:
        return False
    return True


def why_refused(method: Policy, error: CloudError) -> str:
    """Explain a refused move. Nova may take a host for down because a deleted service has the same name."""
    if method is Policy.COLD and error.status == 409 and "Service is unavailable" in error.message:
        return f"{error}. If the host was offboarded before, run nova-manage db archive_deleted_rows"
    return str(error)


async def why_failed(cloud: Cloud, server_id: str) -> str:
    """Explain a failed move from the server's last action, since the server itself often has no fault."""
    version = _EVENT_DETAILS if await cloud.compute.supports(_EVENT_DETAILS) else nova.VERSION
    path = f"/servers/{server_id}/os-instance-actions"
    for last in (await cloud.compute.get(path, {"limit": "1"}, version=version))["instanceActions"][:1]:
        action = (await cloud.compute.get(f"{path}/{last['request_id']}", version=version))["instanceAction"]
        for event in action.get("events", ()):
            if event.get("details"):
                return " ".join(event["details"].split()).rstrip(".")
    query = {"instance_uuid": server_id, "limit": "1"}
    records = (await cloud.compute.get("/os-migrations", query, version=nova.VERSION))["migrations"]
    ending = f"its migration record says '{records[0]['status']}'" if records else "Nova gives no reason"
    stayed = ", but the server has stayed" if records and records[0]["status"] == "completed" else ""
    return f"{ending}{stayed}; see the host's log"
