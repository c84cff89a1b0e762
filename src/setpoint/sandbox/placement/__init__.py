"""Placement. Importing a module registers its routes."""

from http import HTTPStatus

from setpoint.sandbox.core.api import Refusal, Reply, Service
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.placement import allocations, providers
from setpoint.sandbox.placement.base import route

__all__ = ["SERVICE", "allocations", "providers"]
NEWEST = 29
_VERSION = {"id": "v1.0", "status": "CURRENT", "min_version": "1.0", "max_version": f"1.{NEWEST}"}


def _error(refusal: Refusal) -> Row:
    code = refusal.kind if refusal.kind.startswith("placement.") else "placement.undefined_code"
    title = HTTPStatus(refusal.status).phrase
    return {"errors": [{"status": refusal.status, "title": title, "detail": refusal.message, "code": code}]}


route("GET", "")(lambda call: {"versions": [_VERSION]})

SERVICE = Service(
    name="placement",
    root="",
    catalog={"placement": ("placement", "")},
    routes=route,
    versions=lambda root: Reply(200, {"versions": [_VERSION]}),
    error_body=_error,
    microversions=(1, 0, NEWEST),
)
