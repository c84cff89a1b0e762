"""DNS v2. No name is served. Importing a module registers its routes."""

from setpoint.sandbox.core.api import Refusal, Reply, Service
from setpoint.sandbox.core.store import Row
from setpoint.sandbox.designate import record_sets, zones
from setpoint.sandbox.designate.common import route

__all__ = ["SERVICE", "record_sets", "zones"]


def _error_body(refusal: Refusal) -> Row:
    return {"code": refusal.status, "type": refusal.kind or "bad_request", "message": refusal.message}


def _versions(root: str) -> Reply:
    version = {"id": "v2", "status": "CURRENT", "links": [{"rel": "self", "href": root}]}
    return Reply(200, {"versions": [version]})


SERVICE = Service("dns", "/v2", {"dns": ("designate", "")}, route, _versions, _error_body)
