"""A resource's metadata, and signals to it."""

from setpoint.api.call import Call
from setpoint.api.dispatch import Routes
from setpoint.api.errors import Refused
from setpoint.api.routes.resources import RESOURCE, named_entry
from setpoint.model.values import Json

route = Routes()


@route("GET", f"{RESOURCE}/metadata", "resource:metadata")
async def metadata(call: Call) -> Json:
    instance = await call.view(lambda survey: named_entry(call, survey).instance)
    return {"metadata": (instance and instance.metadata) or {}}


@route("POST", f"{RESOURCE}/signal", "resource:signal")
async def signal(call: Call) -> None:
    entry = await call.view(lambda survey: named_entry(call, survey))
    raise Refused(400, f"{entry.type_name} takes no signal.", "ResourceActionNotSupported")
