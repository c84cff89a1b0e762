"""Which trust an operation runs under, and when a trust is revoked."""

from contextlib import AbstractAsyncContextManager, suppress

from setpoint.cloud.connect import log_in
from setpoint.cloud.tenants import Caller
from setpoint.model.callbacks import SignalRefused
from setpoint.model.cloud import Cloud, CloudError
from setpoint.model.operations import Abandon, Apply, Cancel, Delete, DeleteSnapshot, NotNow, Operation
from setpoint.model.records import RootStack, Status
from setpoint.model.values import Json
from setpoint.service.context import ServiceContext

NO_TRUST = (
    "The service holds no trust that works for this stack. "
    "Update the stack through this API, as a member of its project."
)


def trust_for(context: ServiceContext, caller: Caller, root: RootStack, operation: Operation) -> Json:
    """A new trust, or None if the stack's own will do. Work never runs with roles that its caller lacks."""
    login, own = caller.login, context.store.operations.trust(root.id)
    is_coming = _has_queued_trust(context, root)
    if root.project_id != login.project_id:
        if is_coming or context.tenants.is_usable(own):
            return None
        if not isinstance(operation.action, Delete | DeleteSnapshot | Abandon | Cancel) or _rolls_back(
            operation
        ):
            raise NotNow(NO_TRUST)  # What an administrator's own token made would be in the wrong project.
        return context.tenants.delegate(caller) | {"is_visiting": True}
    same = (
        own and "trust_id" in own and (own["user_id"], own["roles"]) == (login.user_id, sorted(login.roles))
    )
    # A queued operation may be about to replace it, and a failure may have been for want of it.
    if same and not is_coming and root.status is not Status.FAILED:
        return None
    trust = context.tenants.delegate(caller)
    if isinstance(operation.action, Apply) and operation.action.acts_later and "trust_id" not in trust:
        raise NotNow(
            "A scaling policy acts for you later, which takes a trust, and Keystone "
            "gives none for this login. Log in with a password instead."
        )
    return trust


def _has_queued_trust(context: ServiceContext, root: RootStack) -> bool:
    """Whether a queued create or update brings a trust, which will become the stack's own."""
    queue = context.store.operations.queue(root.key)
    return any(each.trust and isinstance(each.action, Apply) for each in queue)


def _rolls_back(operation: Operation) -> bool:
    return isinstance(operation.action, Cancel) and operation.action.rollback is not False


def authorise_signal(
    context: ServiceContext, caller: Caller | None, root: RootStack, operation: Operation
) -> None:
    """See that a signal's operation has a trust to run under, or else refuse the signal."""
    with suppress(CloudError):  # While Keystone is down, the operation waits for it.
        if context.tenants.is_usable(context.store.operations.trust(root.id)):
            return
        if _has_queued_trust(context, root):
            return
        if caller is None or caller.login.project_id != root.project_id:
            raise SignalRefused(NO_TRUST)
        operation.trust = context.tenants.delegate(caller)


def log_in_under(context: ServiceContext, trust: Json, root: RootStack) -> AbstractAsyncContextManager[Cloud]:
    visiting = root.project_id if trust.get("is_visiting") else None
    return log_in(context.tenants.settings_under(trust), visiting=visiting)


def revoke_released(context: ServiceContext, root_id: str | None = None, *, only_heats: bool = False) -> None:
    """Revoke the trusts that one stack, or any, has released, unless it or a queued operation has them.

    `only_heats` is for a command, which has Heat's logins but may not have the service's.
    """
    store = context.store
    for its_root_id, released in store.operations.released_trusts(root_id):
        if only_heats and not released.trust.keys() & {"of_heat", "stack_users"}:
            continue
        with store.one_moment():
            queue = [
                each for root in store.roots(id=its_root_id) for each in store.operations.queue(root.key)
            ]
            in_use = [store.operations.trust(its_root_id), *(each.trust for each in queue)]
        if released.trust in in_use or context.tenants.revoke(released.trust):
            store.operations.forget_trust(released)
