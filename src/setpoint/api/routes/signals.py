"""A resource's metadata, and a user's signals to it. Guests have their own way in: `api/callbacks`."""

from functools import partial

from setpoint.api.bodies import read_signal
from setpoint.api.call import Call
from setpoint.api.discretion import about_project
from setpoint.api.dispatch import Routes
from setpoint.api.errors import Refused
from setpoint.api.routes.resources import RESOURCE, named_entry
from setpoint.engine.guests.signals import SignalTarget, listening
from setpoint.engine.views.stack_view import StackView
from setpoint.model.callbacks import SignalRefused
from setpoint.model.values import Json
from setpoint.service.trusts import authorise_signal

route = Routes()


async def _signal_target(call: Call) -> SignalTarget | None:
    """The target for the resource that the path names. None if its creation has not begun."""

    def find(stack_view: StackView) -> SignalTarget | None:
        if (instance := named_entry(call, stack_view).instance) is None:
            return None
        instances = stack_view.tree.instances(instance.stack_id, instance.name)
        return SignalTarget(
            call.service.store, call.service.context.catalog, stack_view.tree.root, listening(instances)
        )

    return await call.view(find)


@route("GET", f"{RESOURCE}/metadata", "resource:metadata")
async def metadata(call: Call) -> Json:
    signal_target = await _signal_target(call)
    if signal_target is None:
        return {"metadata": {}}
    return {"metadata": await call.run_in_pool(lambda: about_project(call).value(signal_target.metadata()))}


@route("POST", f"{RESOURCE}/signal", "resource:signal")
async def signal(call: Call) -> None:
    if (signal_target := await _signal_target(call)) is None:
        raise Refused(404, "The resource has not been created yet.", "ResourceNotAvailable")

    def receive() -> None:
        try:
            authorise = partial(authorise_signal, call.service.context, call.caller)
            signal_target.receive(read_signal(call.content), authorise=authorise)
        except SignalRefused as error:
            raise Refused(400, str(error), "NotSupported") from None

    await call.run_in_pool(receive)
    await call.service.scheduler.notify()
