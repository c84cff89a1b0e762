"""A server's states: finding it, refusing what its state forbids, and taking it through a task."""

from collections.abc import Callable, Collection

from setpoint.sandbox.core.api import Call, Refusal
from setpoint.sandbox.core.clock import NAIVE
from setpoint.sandbox.core.cloud import Cloud, new_id
from setpoint.sandbox.core.schedule import Finish, transition
from setpoint.sandbox.core.store import Row

POWER_STATES = {"active": 1, "paused": 3, "stopped": 4, "suspended": 4, "shelved_offloaded": 4}
_STATUS_OF_STATE = {"building": "BUILD", "stopped": "SHUTOFF", "resized": "VERIFY_RESIZE"}
_STATUS_OF_TASK = {
    "rebooting": "REBOOT",
    "rebooting_hard": "HARD_REBOOT",
    "rebuilding": "REBUILD",
    "migrating": "MIGRATING",
    "resize_prep": "RESIZE",
    "resize_reverting": "REVERT_RESIZE",
}


def get(call: Call, id: str) -> Row:
    server = call.cloud.servers.get(id)
    if server is None or not call.owns(server):
        raise Refusal(404, f"Instance {id} could not be found.")
    return server


def save(cloud: Cloud, server: Row, **changes: object) -> Row:
    """Store the server, with the status and the time of change that follow."""
    server.update(changes)
    state = server["vm_state"]
    status = _STATUS_OF_TASK.get(server["task_state"]) or _STATUS_OF_STATE.get(state, state.upper())
    power = POWER_STATES.get(state, server["power_state"])
    return cloud.servers.save(server, status=status, power_state=power, _changed=cloud.clock.now())


def require_unlocked(call: Call, server: Row) -> None:
    if server["locked_by"] and not call.admin:
        raise Refusal(409, f"Instance {server['id']} is locked")


def require(
    call: Call, server: Row, verb: str, states: Collection[str], *, idle: bool = True, unlocked: bool = True
) -> None:
    """Refuse unless the server has run, is in one of these `vm_state`s, has no task and is not locked."""
    if unlocked:
        require_unlocked(call, server)
    refusal = f"Cannot '{verb}' instance {server['id']} while it is in"
    if server["vm_state"] not in states:
        raise Refusal(409, f"{refusal} vm_state {server['vm_state']}")
    if idle and server["task_state"]:
        raise Refusal(409, f"{refusal} task_state {server['task_state']}")
    if not server["launched_at"]:
        raise Refusal(409, f"Instance {server['id']} is not ready")


def record(call: Call, server: Row, action: str) -> str:
    """Add to the server's history, which the next `save` stores. Gives the entry's request id."""
    request_id = call.request_id or f"req-{new_id()}"
    who = {"user_id": call.user_id, "project_id": call.project_id, "request_id": request_id}
    entry = {"action": action, "start_time": call.cloud.clock.stamp(NAIVE), "message": None, **who}
    server["_history"].append(entry)
    return request_id


def begin(call: Call, server: Row, action: str, task: str | None, name: str, **details: object) -> None:
    """Record the action, give the server the task, and start the transition `name`."""
    request_id = record(call, server, action)
    save(call.cloud, server, task_state=task)
    call.cloud.schedule.start(name, server["id"], shows_on=None, task=task, request_id=request_id, **details)


def server_transition(
    name: str, *, fallible: bool = False
) -> Callable[[Callable[[Cloud, Row, Row], None]], Finish]:
    """Register what ends a task. It is skipped if another task, such as a delete, has taken over."""

    def register(end: Callable[[Cloud, Row, Row], None]) -> Finish:
        def finish(cloud: Cloud, job: Row) -> None:
            server = cloud.servers.get(job["id"])
            if server and server["task_state"] == job["task"]:
                end(cloud, server, job)

        return transition(name, fallible=fallible)(finish)

    return register


def doomed(server: Row, job: Row, stage: str) -> bool:
    """Whether the job is to fail. As on the lab, the metadata `lab:fail` can name the stage."""
    return bool(job["failed"] or server["metadata"].get("lab:fail") == stage)


def action_failed(server: Row, job: Row) -> None:
    """Mark the job's entry in the history, which the next `save` stores."""
    for entry in server["_history"]:
        if entry["request_id"] == job["request_id"]:
            entry["message"] = "Error"


def fail(cloud: Cloud, server: Row, job: Row, message: str) -> None:
    action_failed(server, job)
    put_in_error(cloud, server, message)


def put_in_error(cloud: Cloud, server: Row, message: str) -> None:
    fault = {"code": 500, "created": cloud.clock.stamp(), "message": message}
    save(cloud, server, vm_state="error", task_state=None, fault=fault)
