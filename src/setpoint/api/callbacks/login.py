"""Just enough of Keystone for a guest's client to trade its password for its token. No user exists there."""

import time
from collections.abc import Callable

from setpoint.api.callbacks.wire import Reply, Request, denied
from setpoint.engine.operations.guests import Addressee
from setpoint.engine.views.reports import timestamp
from setpoint.model.callbacks import LOGIN_PATH
from setpoint.model.values import Json, select

_TOKEN_SECONDS = 24 * 3600
"""Only what the client is told. The token is good for as long as its instance lives."""


def version(request: Request, own_url: str) -> Reply:
    link = {"rel": "self", "href": f"{own_url or request.origin + request.prefix}{LOGIN_PATH}/"}
    return Reply.of({"version": {"id": "v3.0", "status": "stable", "links": [link]}})


def log_in(request: Request, bearer: Callable[[Json], Addressee | None]) -> Reply:
    auth = select(request.json(), ["auth"])
    user = select(auth, ["identity", "password", "user"])
    if (guest := bearer(select(user, ["password"]))) is None:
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
        ],
    }
    return Reply.of({"token": token}, 201, X_Subject_Token=given.token)
