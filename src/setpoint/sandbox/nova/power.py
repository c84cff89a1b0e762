"""Actions that start, stop, put away or lock a server."""

from typing import NamedTuple

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call
from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.nova import scheduler, states
from setpoint.sandbox.nova.base import action

_ON_A_HOST = ("active", "stopped", "paused", "suspended")


class Switch(NamedTuple):
    verb: str
    sources: tuple[str, ...]
    task: str
    result: str


_SWITCHES = {
    "os-stop": Switch("stop", ("active", "error"), "powering-off", "stopped"),
    "os-start": Switch("start", ("stopped",), "powering-on", "active"),
    "pause": Switch("pause", ("active",), "pausing", "paused"),
    "unpause": Switch("unpause", ("paused",), "unpausing", "active"),
    "suspend": Switch("suspend", ("active",), "suspending", "suspended"),
    "resume": Switch("resume", ("suspended",), "resuming", "active"),
    "shelve": Switch("shelve", _ON_A_HOST, "shelving", "shelved_offloaded"),
    "unshelve": Switch("unshelve", ("shelved_offloaded",), "unshelving", "active"),
}
_REBOOTS = {
    "SOFT": Switch("reboot", ("active",), "rebooting", "active"),
    "HARD": Switch("reboot", (*_ON_A_HOST, "error"), "rebooting_hard", "active"),
}


def _throw(call: Call, server: Row, switch: Switch) -> None:
    states.require(call, server, switch.verb, switch.sources)
    states.begin(call, server, switch.verb, switch.task, "server.power", result=switch.result)


def _serve(name: str, switch: Switch) -> None:
    action(name)(lambda call, server, arguments: _throw(call, server, switch))


for _name, _switch in _SWITCHES.items():
    _serve(_name, _switch)


@action("reboot")
def reboot(call: Call, server: Row, arguments: object) -> None:
    shape = checks.record({"type": lambda kind: checks.one_of(*_REBOOTS)(str(kind).upper())}, ["type"])
    _throw(call, server, _REBOOTS[checks.checked("reboot", arguments, shape)["type"]])


@states.server_transition("server.power", fallible=True)
def _switched(cloud: Cloud, server: Row, job: Row) -> None:
    host = None if job["task"] == "shelving" else server["host"] or scheduler.pick_host(cloud, server)
    if job["failed"] or (job["task"] == "unshelving" and host is None):
        states.action_failed(server, job)
        states.save(cloud, server, task_state=None)
    elif host == server["host"]:
        states.save(cloud, server, vm_state=job["result"], task_state=None)
    else:
        scheduler.place(cloud, server, host, vm_state=job["result"], task_state=None)


@action("lock")
def lock(call: Call, server: Row, arguments: object) -> None:
    shape = checks.optional(checks.record({"locked_reason": checks.text(shortest=1)}))
    given = checks.checked("lock", arguments, shape) if call.version >= 73 else None
    owner = server["project_id"] == call.project_id
    if not (server["locked_by"] and owner):
        states.record(call, server, "lock")
        reason = (given or {}).get("locked_reason")
        states.save(call.cloud, server, locked_by="owner" if owner else "admin", locked_reason=reason)


@action("unlock")
def unlock(call: Call, server: Row, arguments: object) -> None:
    if server["locked_by"] == "admin":
        call.require_admin("os_compute_api:os-lock-server:unlock:unlock_override")
    states.record(call, server, "unlock")
    states.save(call.cloud, server, locked_by=None, locked_reason=None)


@action("os-resetState")
def reset_state(call: Call, server: Row, arguments: object) -> None:
    call.require_admin("os_compute_api:os-admin-actions:reset_state")
    shape = checks.record({"state": checks.one_of("active", "error")}, ["state"])
    state = checks.checked("os-resetState", arguments, shape)["state"]
    states.save(call.cloud, server, vm_state=state, task_state=None)
