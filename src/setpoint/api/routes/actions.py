"""Suspend, resume, check and cancel."""

from setpoint.api import policy
from setpoint.api.call import Call
from setpoint.api.dispatch import STACK, Routes
from setpoint.api.errors import bad_request
from setpoint.api.routes.changes import require_root
from setpoint.engine.operations.orders import Desk
from setpoint.engine.views.survey import Survey
from setpoint.model.orders import Deed, Order

route = Routes()

_CANCELS = ("cancel_update", "cancel_without_rollback")
_ACTIONS = ("suspend", "resume", "check", *_CANCELS)


@route("POST", f"{STACK}/actions", "actions:check")  # The least that any of them needs.
async def act(call: Call) -> None:
    names = await call.aside(lambda: list(call.body.values))
    if len(names) != 1 or (action := names[0]) not in _ACTIONS:
        raise bad_request(f"The body must have exactly one of {', '.join(_ACTIONS)}.")
    policy.enforce(call.caller, f"actions:{action}")

    def ask(desk: Desk, survey: Survey) -> Order:
        if action in ("suspend", "resume"):
            call.enforce_types(desk.setting)
        if action not in _CANCELS:
            return desk.act(Deed(action), survey.path)
        require_root(survey, "cancelled")
        return desk.cancel(rollback=action == "cancel_update")

    await call.order(ask)
