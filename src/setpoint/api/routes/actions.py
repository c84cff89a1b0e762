"""The actions that Heat's API takes by name: suspend, resume, check and cancel."""

from collections.abc import Callable

from setpoint.api import policy
from setpoint.api.call import Call
from setpoint.api.dispatch import STACK, Routes
from setpoint.api.errors import bad_request
from setpoint.engine.operations import cancel, check, resume, suspend
from setpoint.engine.views.stack_view import StackView
from setpoint.model.operations import Cancel, Operation

route = Routes()


def _cancel(stack_view: StackView, action: Cancel) -> Operation:
    if stack_view.parent:
        return cancel.admit_nested(stack_view.engine, stack_view.path, action)
    return cancel.admit(stack_view.tree.operation, stack_view.root, action, as_in_heat=True)


_ACTIONS: dict[str, Callable[[StackView], Operation]] = {
    "suspend": lambda stack_view: suspend.admit(stack_view.engine, stack_view.path),
    "resume": lambda stack_view: resume.admit(stack_view.engine, stack_view.path),
    "check": lambda stack_view: check.admit(stack_view.engine, stack_view.path),
    "cancel_update": lambda stack_view: _cancel(stack_view, Cancel(rollback=True)),
    "cancel_without_rollback": lambda stack_view: _cancel(stack_view, Cancel(rollback=False, drain=True)),
}
"""Each needs a rule `actions:NAME` in `service/policy_defaults.py`."""
_FOR_ANY_TYPE = ("check", "cancel_update", "cancel_without_rollback")
"""As in Heat, these are allowed on a stack that has types which only an administrator may use."""


@route("POST", f"{STACK}/actions", "actions:check")
async def act(call: Call) -> None:
    names = await call.run_in_pool(lambda: list(call.body.values))
    if len(names) != 1 or (name := names[0]) not in _ACTIONS:
        raise bad_request(f"The body must have exactly one of {', '.join(_ACTIONS)}.")
    policy.enforce(call.caller, f"actions:{name}")

    def admit(stack_view: StackView) -> Operation:
        if name not in _FOR_ANY_TYPE:
            call.enforce_types(stack_view.engine)
        return _ACTIONS[name](stack_view)

    await call.submit(admit)
