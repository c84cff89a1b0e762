"""Just enough of Keystone for a guest's client to trade its password for its token. No user exists there."""

import time
from collections.abc import Callable

from starlette.requests import Request
from starlette.responses import Response

from setpoint.api.bodies import JsonResponse, read_signal
from setpoint.api.callbacks.signatures import denied
from setpoint.engine.guests.signals import SignalTarget
from setpoint.model.callbacks import LOGIN_PATH, QUEUES_PATH
from setpoint.model.values import Json, select, timestamp

_TOKEN_SECONDS = 24 * 3600
"""The lifetime that clients are told. In fact a token is valid for as long as its resource instance."""


def version(request: Request, _body: bytes, own_url: str) -> Response:
    link = {"rel": "self", "href": f"{own_url or str(request.base_url).rstrip('/')}{LOGIN_PATH}/"}
    return JsonResponse({"version": {"id": "v3.0", "status": "stable", "links": [link]}})


def log_in(_request: Request, body: bytes, by_token: Callable[[Json], SignalTarget | None]) -> Response:
    auth = select(read_signal(body), ["auth"])
    user = select(auth, ["identity", "password", "user"])
    if (guest := by_token(select(user, ["password"]))) is None:
        raise denied(401)
    given = guest.callback
    project = select(auth, ["scope", "project", "id"])
    if given.key not in (user.get("id"), user.get("name")) or project not in (None, given.project_id):
        raise denied(401)

    def service(kind: str, url: str) -> Json:
        place = {"region": given.region, "region_id": given.region, "url": url}
        endpoints = [{"id": each, "interface": each, **place} for each in ("public", "internal", "admin")]
        return {"id": kind, "name": kind, "type": kind, "endpoints": endpoints}

    domain = {"id": "default", "name": "Default"}
    token = {
        "methods": ["password"],
        "issued_at": timestamp(time.time()),
        "expires_at": timestamp(time.time() + _TOKEN_SECONDS),
        "user": {"id": given.key, "name": given.key, "domain": domain},
        "project": {"id": given.project_id, "name": given.project_id, "domain": domain},
        "roles": [],
        "catalog": [
            service("orchestration", f"{given.url}/v1/{given.project_id}"),
            service("identity", given.url + LOGIN_PATH),
            service("messaging", given.url + QUEUES_PATH),
        ],
    }
    return JsonResponse({"token": token}, 201, {"X-Subject-Token": given.token})
