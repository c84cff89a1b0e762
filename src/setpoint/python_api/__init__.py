"""The Python API, which `setpoint` exports. docs/reference/python.md describes it."""

from setpoint.engine.operations.queue import StackBusy
from setpoint.model.drift import Drift
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.python_api.changes import apply, destroy, plan, plan_all, validate
from setpoint.python_api.results import Change, Cloud, OperationFailed, Plan, Plans
from setpoint.python_api.stacks import (
    drift,
    export_state,
    history,
    import_state,
    outputs,
    protect,
    stored_template,
    unprotect,
)

__all__ = [
    "Change",
    "Cloud",
    "Drift",
    "InvalidInput",
    "OperationFailed",
    "Plan",
    "Plans",
    "Problem",
    "SetpointError",
    "StackBusy",
    "apply",
    "destroy",
    "drift",
    "export_state",
    "history",
    "import_state",
    "outputs",
    "plan",
    "plan_all",
    "protect",
    "stored_template",
    "unprotect",
    "validate",
]
