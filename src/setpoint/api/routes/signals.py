"""A resource's metadata, and a user's signals to it. Guests have their own way in: `api/callbacks`."""

from setpoint.api.bodies import read_signal
from setpoint.api.call import Call
from setpoint.api.discretion import about_project
from setpoint.api.dispatch import Routes
from setpoint.api.errors import Refused
from setpoint.api.routes.resources import RESOURCE, named_entry
from setpoint.engine.guests.signals import Addressee, listening
from setpoint.engine.views.survey import Survey
from setpoint.model.callbacks import SignalRefused
from setpoint.model.values import Json

route = Routes()


async def _addressee(call: Call) -> Addressee | None:
    """None for a resource that is in the template, and has not been begun."""

    def find(survey: Survey) -> Addressee | None:
        if (instance := named_entry(call, survey).instance) is None:
            return None
        instances = survey.tree.instances(instance.stack_id, instance.name)
        return Addressee(
            call.service.store, call.service.site.catalog, survey.tree.root, listening(instances)
        )

    return await call.view(find)


@route("GET", f"{RESOURCE}/metadata", "resource:metadata")
async def metadata(call: Call) -> Json:
    addressee = await _addressee(call)
    if addressee is None:
        return {"metadata": {}}
    return {"metadata": await call.aside(lambda: about_project(call).value(addressee.metadata()))}


@route("POST", f"{RESOURCE}/signal", "resource:signal")
async def signal(call: Call) -> None:
    if (addressee := await _addressee(call)) is None:
        raise Refused(404, "The resource has not been created yet.", "ResourceNotAvailable")

    def receive() -> None:
        try:
            addressee.receive(read_signal(call.content))
        except SignalRefused as error:
            raise Refused(400, str(error), "NotSupported") from None

    await call.aside(receive)
    await call.service.scheduler.notify()
