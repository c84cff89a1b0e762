"""The service itself."""

import socket
import time
import uuid

from setpoint.api.call import Call
from setpoint.api.dispatch import Routes
from setpoint.engine.operations.importing.heat import build_revision
from setpoint.model.values import Json, timestamp

route = Routes()

_ID, _STARTED = str(uuid.uuid4()), time.time()


@route("GET", "/build_info", "build_info:build_info")
def build_info(call: Call) -> Json:
    revision = {"revision": build_revision(call.service.store.keyring.state_id)}
    return {"api": revision, "engine": revision}


@route("GET", "/services", "service:index")
def services(call: Call) -> Json:
    """Lists only the process that answers. Workers keep no register, and each has its own `/healthz`."""
    host = socket.gethostname()
    own = {
        "id": _ID,
        "engine_id": _ID,
        "binary": "setpoint",
        "host": host,
        "hostname": host,
        "topic": "engine" if call.service.settings.work else "api",
        "status": "up",
        "report_interval": None,
        "created_at": timestamp(_STARTED),
        "updated_at": timestamp(time.time()),
        "deleted_at": None,
    }
    return {"services": [own]}
