"""Alarms. Their names need not be unique, and a PUT replaces all of one."""

from urllib.parse import urlsplit

from setpoint.sandbox.aodh import rules
from setpoint.sandbox.aodh.rules import REQUIRED
from setpoint.sandbox.core.api import Call, Refusal, Reply, Routes
from setpoint.sandbox.core.clock import NAIVE
from setpoint.sandbox.core.cloud import new_id
from setpoint.sandbox.core.store import Row, Table, public

_ACTIONS = ("ok_actions", "alarm_actions", "insufficient_data_actions")
_SCHEMES = ("http", "https", "zaqar", "trust+http", "trust+https", "trust+zaqar", "trust+heat")
_CHOICES = {"state": ("ok", "alarm", "insufficient data"), "severity": ("low", "moderate", "critical")}
_FIELDS: Row = {
    "name": REQUIRED,
    "type": REQUIRED,
    "description": "",
    "enabled": True,
    "repeat_actions": False,
    "severity": "low",
    "state": "insufficient data",
    **{key: [] for key in (*_ACTIONS, "time_constraints")},
}
_AODHS_OWN = (
    *("alarm_id", "project_id", "user_id"),
    *("timestamp", "state_timestamp", "state_reason", "evaluate_timestamp"),
)
_CONSTRAINT = {"name": REQUIRED, "start": REQUIRED, "duration": REQUIRED, "timezone": "", "description": ""}
_FILTERS = ("user_id", "project_id", "type", "name", "enabled", "state", "severity", "repeat_actions")
route = Routes()


@route("GET", "/alarms")
def index(call: Call) -> Reply:
    wanted = dict(zip(call.query.get("q.field", ()), call.query.get("q.value", ()), strict=False))
    if unknown := wanted.keys() - set(_FILTERS):
        raise rules.invalid("field", unknown, f"only fields {set(_FILTERS)} are allowed")
    rows = _alarms(call).find("project_id", wanted.get("project_id", call.project_id))
    return Reply(
        200,
        [
            _view(row)
            for row in reversed(rows)
            if call.owns(row) and (call.horizon is None or row["_seq"] <= call.horizon)
            if all(str(row[key]).lower() == value.lower() for key, value in wanted.items())
        ],
    )


@route("POST", "/alarms")
def create(call: Call) -> Reply:
    row = _definition(call) | {"id": new_id(), "project_id": call.project_id, "user_id": call.user_id}
    row |= {"state_timestamp": row["timestamp"], "state_reason": "Not evaluated yet"}
    return Reply(201, _view(_alarms(call).add(row | {"evaluate_timestamp": None})))


@route("GET", "/alarms/{}")
def show(call: Call, id: str) -> Row:
    return _view(_alarm(call, id))


@route("PUT", "/alarms/{}")
def replace(call: Call, id: str) -> Row:
    row, definition = _alarm(call, id), _definition(call)
    del row[f"{row['type']}_rule"]
    _set_state(call, row, definition["state"])
    return _view(_alarms(call).save(row, **definition))


@route("PUT", "/alarms/{}/state")
def set_state(call: Call, id: str) -> Reply:
    if call.body not in _CHOICES["state"]:
        raise Refusal(400, "state invalid")
    _set_state(call, _alarm(call, id), call.body)
    return Reply(200, call.body)


@route("DELETE", "/alarms/{}")
def delete(call: Call, id: str) -> Reply:
    _alarms(call).remove(_alarm(call, id))
    return Reply(204)


def _alarms(call: Call) -> Table:
    return call.cloud.table("alarm")


def _alarm(call: Call, id: str) -> Row:
    if (row := _alarms(call).get(id)) is None or not call.owns(row):
        raise Refusal(404, f"Alarm {id} not found")
    return row


def _view(row: Row) -> Row:
    return {"alarm_id" if key == "id" else key: value for key, value in public(row).items()}


def _set_state(call: Call, row: Row, state: str) -> None:
    if state != row["state"]:
        now = call.cloud.clock.stamp(NAIVE)
        _alarms(call).save(row, state=state, state_timestamp=now, state_reason="Manually set via API")


def _definition(call: Call) -> Row:
    given = call.body if isinstance(call.body, dict) else {}
    kind = str(given.get("type"))
    if kind not in rules.FIELDS or kind in call.cloud.withheld:
        raise rules.invalid("type", kind, "It is not a type of alarm.")
    rule = f"{kind}_rule"
    if given.get(rule) is None:
        raise Refusal(400, f"{rule} must be set for {kind} type alarm")
    row = rules.filled({key: given[key] for key in given.keys() - set(_AODHS_OWN)}, _FIELDS | {rule: None})
    for key, allowed in _CHOICES.items():
        if row[key] not in allowed:
            raise rules.invalid(key, row[key], f"Value should be one of: {', '.join(allowed)}")
    return row | {
        rule: rules.checked(call, kind, given[rule]),
        "description": row["description"] or f"{kind} alarm rule",
        "time_constraints": _constraints(row["time_constraints"]),
        "timestamp": call.cloud.clock.stamp(NAIVE),
        **{key: [_action(call, each) for each in dict.fromkeys(row[key])] for key in _ACTIONS},
    }


def _action(call: Call, action: str) -> str:
    url = urlsplit(str(action))
    if url.scheme in ("log", "test") and not call.admin:
        raise Refusal(401, f"You are not authorized to create action: {action}")
    if url.scheme not in (*_SCHEMES, "log", "test"):
        raise Refusal(400, f"Unsupported action {action}")
    if url.scheme.startswith("trust+") and "@" in url.netloc:
        raise Refusal(400, "trust URL cannot contain a trust ID.")
    return url.geturl()


def _constraints(given: list[Row]) -> list[Row]:
    constraints = [rules.filled(each, _CONSTRAINT) for each in given]
    if len({each["name"] for each in constraints}) < len(constraints):
        raise Refusal(400, "Time constraint names must be unique for a given alarm.")
    for each in constraints:
        usual = f"Time constraint at {each['start']} lasting for {each['duration']} seconds"
        each["description"] = each["description"] or usual
    return constraints
