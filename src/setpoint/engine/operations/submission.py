"""The rules for every operation that is submitted to a service, whatever its action."""

import msgspec

from setpoint.model.operations import Apply, InProgress, NotNow, Operation, TakeSnapshot, TooManyStacks
from setpoint.model.records import RootStack, Verb
from setpoint.model.usage import SMALL, stored_size
from setpoint.store.store import Store

_MOST_QUEUED, _RESERVED = 100, 10


def check_stack(store: Store, root: RootStack, *, is_new: bool, most_stacks: int) -> None:
    """Check the limits and the stack's status, before the request is planned."""
    if is_new and store.count_living(root.project_id, root.region) >= most_stacks:
        raise TooManyStacks(f"The project has reached its limit of {most_stacks} stacks.")
    if root.deleted_at:
        raise NotNow(f"Stack {root.name} has been deleted.")


def check_operation(store: Store, root: RootStack, operation: Operation, *, is_new: bool) -> None:
    """Check that an operation fits into the state, just before it is stored. A delete or cancel does."""
    action, usage = operation.action, store.usage
    # A full queue still takes a few that empty it.
    room = _MOST_QUEUED + (_RESERVED if operation.interrupts and not isinstance(action, Apply) else 0)
    if len(store.operations.ids(root.key)) >= room:
        raise InProgress(f"Stack {root.name} has {_MOST_QUEUED} requests waiting already.")
    size = stored_size(
        msgspec.to_builtins([action, operation.adopted, operation.restored, operation.generated])
    )
    if isinstance(action, Apply):
        template_size = stored_size(msgspec.to_builtins(action.bundle))
        if is_new:
            if most := usage.limits.project_bytes:
                store.upkeep.trim_deleted(root.project_id, most // 4)
            return usage.admit(root.project_id, root, size + template_size)
        _check_not_overtaken(store, root)
        usage.admit_update(root, size, template_size)
    elif isinstance(action, TakeSnapshot):
        usage.admit(root.project_id, root, size + usage.template_size(root))
    elif size > SMALL:
        usage.admit(root.project_id, root, size)
    return None


def _check_not_overtaken(store: Store, root: RootStack) -> None:
    """Refuse an update if a deletion came while it was planned, since it must not supersede that."""
    pending = store.operations.pending_statuses().get((root.id, ""))
    for now in store.roots(id=root.id):
        now.show(pending)
        if now.verb is Verb.DELETE:
            raise NotNow(f"Stack {root.name} cannot be updated while it is being deleted.")
