"""The actions that Heat's API takes by name: suspend, resume, check and cancel."""

from collections.abc import Callable

from setpoint.api import policy
from setpoint.api.call import Call
from setpoint.api.dispatch import STACK, Routes
from setpoint.api.errors import bad_request
from setpoint.api.routes.changes import require_root
from setpoint.engine.operations import cancel, check, resume, suspend
from setpoint.engine.views.survey import Survey
from setpoint.model.operations import Cancel, Operation

route = Routes()


def _cancel(survey: Survey, action: Cancel) -> Operation:
    require_root(survey, "cancelled")
    return cancel.admit(survey.root, action, as_in_heat=True)


_ACTIONS: dict[str, Callable[[Survey], Operation]] = {
    "suspend": lambda survey: suspend.admit(survey.setting, survey.path),
    "resume": lambda survey: resume.admit(survey.setting, survey.path),
    "check": lambda survey: check.admit(survey.setting, survey.path),
    "cancel_update": lambda survey: _cancel(survey, Cancel(rollback=True)),
    "cancel_without_rollback": lambda survey: _cancel(survey, Cancel(rollback=False, drain=True)),
}
"""Each needs a rule `actions:NAME` in `api/policy.py`."""


@route("POST", f"{STACK}/actions", "actions:check")  # The least that any of them needs.
async def act(call: Call) -> None:
    names = await call.aside(lambda: list(call.body.values))
    if len(names) != 1 or (name := names[0]) not in _ACTIONS:
        raise bad_request(f"The body must have exactly one of {', '.join(_ACTIONS)}.")
    policy.enforce(call.caller, f"actions:{name}")

    def admit(survey: Survey) -> Operation:
        if name in ("suspend", "resume"):
            call.enforce_types(survey.setting)
        return _ACTIONS[name](survey)

    await call.submit(admit)
