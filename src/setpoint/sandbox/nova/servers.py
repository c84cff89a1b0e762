"""One server: showing, renaming and deleting it, its history, and the door to its actions."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.clock import NAIVE
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import block_devices, states, wiring
from setpoint.sandbox.nova.base import ACTIONS, NAME, action, needs_version, route, section, since
from setpoint.sandbox.nova.fleet import migrations
from setpoint.sandbox.nova.views import Viewer

REMEMBERED_SECONDS = 3600
"""How long a deleted server stays in listings of changes."""


def editable(call: Call) -> dict[str, checks.Check]:
    return {
        "name": NAME,
        "accessIPv4": checks.address,
        "accessIPv6": checks.address,
        "OS-DCF:diskConfig": checks.one_of("AUTO", "MANUAL"),
        **since(call, 19, {"description": checks.optional(checks.text())}),
        **since(call, 90, {"hostname": checks.text(shortest=1, pattern="[a-zA-Z0-9.-]+")}),
    }


@route("GET", "/servers/{}")
def show_server(call: Call, id: str) -> Row:
    return Viewer(call).single(states.get(call, id))


@route("PUT", "/servers/{}")
def update_server(call: Call, id: str) -> Row:
    changes = section(call, "server", editable(call))
    return Viewer(call).single(states.save(call.cloud, states.get(call, id), **changes))


@route("DELETE", "/servers/{}")
def delete_server(call: Call, id: str) -> Reply:
    force_delete(call, states.get(call, id), None)
    return Reply(204)


@action("forceDelete")
def force_delete(call: Call, server: Row, arguments: object) -> None:
    states.require_unlocked(call, server)
    if server["task_state"] != "deleting" and not server.get("_aborted"):
        building = server["vm_state"] == "building" and server["host"]
        states.begin(
            call, server, "delete", "deleting", "server.abort_build" if building else "server.delete"
        )


@states.server_transition("server.abort_build")
def _aborted(cloud: Cloud, server: Row, job: Row) -> None:
    """The host gives up the build, which leaves the server in ERROR with no task, and then deletes it."""
    server["_aborted"] = True
    states.put_in_error(cloud, server, f"Build of instance {server['id']} aborted.")
    cloud.schedule.start(
        "server.delete", server["id"], shows_on=None, task=None, request_id=job["request_id"]
    )


@states.server_transition("server.delete", fallible=True)
def _deleted(cloud: Cloud, server: Row, job: Row) -> None:
    if job["failed"]:
        server["_aborted"] = False
        states.fail(cloud, server, job, "The host could not destroy the instance.")
        return
    wiring.unplug(cloud, server)
    block_devices.let_go(cloud, server)
    ended = {"terminated_at": cloud.clock.stamp(NAIVE), "power_state": 0, "user_data": None}
    states.save(cloud, server, vm_state="deleted", task_state=None, **ended)
    migrations.forget(cloud, server)
    cloud.servers.remove(server)
    cloud.deleted_servers.add(server)
    for old in cloud.deleted_servers.find("project_id", server["project_id"], limit=2):
        if old["_changed"] < cloud.clock.now() - REMEMBERED_SECONDS:
            cloud.deleted_servers.remove(old)


@route("POST", "/servers/{}/action")
def act(call: Call, id: str) -> Reply | Row:
    if not isinstance(call.body, dict) or len(call.body) != 1:
        raise Refusal(400, "Malformed request body")
    [(name, arguments)] = call.body.items()
    if name not in ACTIONS:
        raise Refusal(400, f"There is no such action: {name}")
    return ACTIONS[name](call, states.get(call, id), arguments) or Reply(202)


@route("GET", "/servers/{}/os-instance-actions")
def list_actions(call: Call, id: str) -> Row:
    deleted = call.cloud.deleted_servers.get(id) if call.version >= 21 else None
    server = deleted if deleted and call.owns(deleted) else states.get(call, id)
    call.notice(server)
    entries = [
        entry | {"instance_uuid": id} | since(call, 58, {"updated_at": entry["start_time"]})
        for entry in reversed(server["_history"])
    ]
    return {"instanceActions": entries}


@route("POST", "/servers/{}/remote-consoles")
def open_console(call: Call, id: str) -> Row:
    """No guest runs, so there is no console to offer."""
    needs_version(call, 6)
    given = section(call, "remote_console", {"protocol": checks.text(), "type": checks.text()}, "type")
    states.get(call, id)
    raise Refusal(400, f"Unavailable console type {given['type']}.")


@action("os-getConsoleOutput")
def console_output(call: Call, server: Row, arguments: object) -> Row:
    if not server["host"]:
        raise Refusal(409, f"Instance {server['id']} is not ready")
    return {"output": f"{server['hostname']} login: "}
