"""Whether an operation may take a destructive action: its plan had it, or it undoes its own work.

Neither is enough for what is protected.
"""

from setpoint.engine.apply.run import Run
from setpoint.engine.state.protection import losing, protection_of, refusal
from setpoint.model.plans import Action
from setpoint.model.records import ResourceInstance
from setpoint.model.steps import Failed

_FATES = {Action.DELETE: "deleted", Action.REPLACE: "replaced"}


def require_unprotected(run: Run, instance: ResourceInstance, fate: str, loses: str | None = None) -> None:
    if (protected := _protection(run, instance, loses)) is not None:
        raise Failed(refusal(run.tree.root, protected, fate))


def _protection(run: Run, instance: ResourceInstance, loses: str | None) -> str | None:
    return protection_of(run.tree, instance, None if run.options.made(instance) else loses)


def authorise(
    run: Run,
    path: str,
    instance: ResourceInstance,
    action: Action,
    loses: str | None,
    why: str,
    *,
    first: bool = False,
) -> None:
    """Raise `Failed` unless the action is approved."""
    if action is not Action.CREATE:
        require_unprotected(run, instance, _FATES.get(action, losing(loses)), loses)
    if not is_approved(run, path, instance, action, loses, first=first):
        lost = f", losing {loses}" if loses else ""
        early = " before the rest had succeeded" if is_approved(run, path, instance, action, loses) else ""
        raise Failed(
            f"Stopped short of {'an' if action is Action.UPDATE else 'a'} {action} "
            f"that the approved plan did not have{lost}{early}: {why}. "
            "The next plan will show it."
        )


def is_approved(
    run: Run, path: str, instance: ResourceInstance, action: Action, loses: str | None, *, first: bool = False
) -> bool:
    """Whether the action is allowed. `first` means that the whole stack has not succeeded yet."""
    options, approval = run.options, run.operation.approval
    if action is not Action.CREATE and _protection(run, instance, loses) is not None:
        return False
    if is_own_work(run, instance):
        return True
    if not options.rolling_back:
        return approval.allows(path, action, loses is not None, first=first)
    # Rolling back a deployment or a wait that failed takes a new one, and costs the cloud nothing.
    local = run.engine.type_of(instance).local
    if action is Action.UPDATE:
        return local or instance.rebuilt_by == options.operation_id
    return loses is None and (local or not instance.made or approval.allows(path, action, False))


def is_own_work(run: Run, instance: ResourceInstance) -> bool:
    """Whether this command made the instance, and either has not finished it or is rolling back."""
    return run.options.made(instance) and (run.options.rolling_back or not instance.made)
