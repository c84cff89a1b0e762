"""Key management v1. Importing a module registers its routes."""

from http import HTTPStatus

from setpoint.sandbox.barbican import containers, orders, secrets
from setpoint.sandbox.barbican.common import route
from setpoint.sandbox.core.api import Refusal, Reply, Service
from setpoint.sandbox.core.store import Row

__all__ = ["SERVICE", "containers", "orders", "secrets"]


def _error_body(refusal: Refusal) -> Row:
    return {
        "code": refusal.status,
        "title": HTTPStatus(refusal.status).phrase,
        "description": refusal.message,
    }


def _versions(root: str) -> Reply:
    version = {"id": "v1", "status": "stable", "links": [{"rel": "self", "href": f"{root}/"}]}
    return Reply(300, {"versions": {"values": [version]}})


SERVICE = Service("key-manager", "/v1", {"key-manager": ("barbican", "")}, route, _versions, _error_body)
