"""Aodh's API. Nothing evaluates an alarm, so its state changes only when it is set."""

from setpoint.sandbox.aodh.alarms import route
from setpoint.sandbox.core.api import Refusal, Reply, Service
from setpoint.sandbox.core.store import Row


def _versions(root: str) -> Reply:
    version = {"id": "v2", "status": "stable", "links": [{"rel": "self", "href": root}]}
    return Reply(200, {"versions": {"values": [version]}})


def _error(refusal: Refusal) -> Row:
    side = "Client" if refusal.status < 500 else "Server"
    return {"error_message": {"faultcode": side, "faultstring": refusal.message, "debuginfo": None}}


SERVICE = Service("alarm", "/v2", {"alarming": ("aodh", "")}, route, _versions, _error)
