"""Setpoint brings an OpenStack cloud to the state that a file declares.

The names below are its Python API. They load on first use, since the command starts here too.
"""

from typing import TYPE_CHECKING

from setpoint.model.version import VERSION

__version__ = VERSION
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

if TYPE_CHECKING:
    from setpoint.model.problems import InvalidInput, Problem, SetpointError
    from setpoint.python_api import (
        Change,
        Cloud,
        Drift,
        OperationFailed,
        Plan,
        Plans,
        StackBusy,
        apply,
        destroy,
        drift,
        export_state,
        history,
        import_state,
        outputs,
        plan,
        plan_all,
        protect,
        stored_template,
        unprotect,
        validate,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'setpoint' has no attribute {name!r}")
        import setpoint.python_api

        return getattr(setpoint.python_api, name)
