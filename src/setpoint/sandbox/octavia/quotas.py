"""A project's limits."""

from setpoint.sandbox.core import checks
from setpoint.sandbox.core.api import Call, Refusal, Reply
from setpoint.sandbox.core.cloud import UNLIMITED
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.octavia.collection import FORBIDDEN, route

_KINDS = {name: name for name in ("loadbalancer", "listener", "pool", "member", "healthmonitor", "l7policy")}
_KINDS["l7rule"] = "rule"


@route("GET", "/lbaas/quotas/{}")
def show(call: Call, project_id: str) -> Row:
    # The same path with "defaults" shows the limits of a project that has none of its own.
    if project_id != "defaults" and not call.owns({"project_id": project_id}):
        raise Refusal(403, FORBIDDEN)
    return {"quota": {name: call.cloud.quota(project_id, f"octavia.{key}") for name, key in _KINDS.items()}}


@route("PUT", "/lbaas/quotas/{}")
def update(call: Call, project_id: str) -> Reply:
    limits = checks.record(dict.fromkeys(_KINDS, checks.integer(-1)))
    _set(call, project_id, checks.checked("quota", call.section("quota"), limits))
    return Reply(202, show(call, project_id))


@route("DELETE", "/lbaas/quotas/{}")
def reset(call: Call, project_id: str) -> Reply:
    _set(call, project_id, dict.fromkeys(_KINDS, UNLIMITED))
    return Reply(202)


def _set(call: Call, project_id: str, limits: Row) -> None:
    if not call.admin:
        raise Refusal(403, FORBIDDEN)
    for name, limit in limits.items():
        call.cloud.set_quota(project_id, f"octavia.{_KINDS[name]}", limit)
