"""Which trust an operation runs under, and when a trust is revoked."""

from setpoint.cloud.tenants import Caller
from setpoint.model.operations import Apply, NotNow, Operation
from setpoint.model.records import RootStack, Status
from setpoint.model.values import Json
from setpoint.service.context import ServiceContext

NO_TRUST = "The service holds no trust for this stack. Update the stack as a member of its project."


def trust_for(context: ServiceContext, caller: Caller, root: RootStack, operation: Operation) -> Json:
    """A new trust, or None if the stack's own will do. Work never runs with roles that its caller lacks."""
    login, own, queue = (
        caller.login,
        context.store.operations.trust(root.id),
        context.store.operations.queue(root.key),
    )
    if root.project_id != login.project_id:
        if own is None and not any(each.trust for each in queue):
            raise NotNow(NO_TRUST)
        return None
    same = (
        own and "trust_id" in own and (own["user_id"], own["roles"]) == (login.user_id, sorted(login.roles))
    )
    # A queued operation may be about to replace it, and a failure may have been for want of it.
    replaced = any(each.trust and isinstance(each.action, Apply) for each in queue)
    if same and not replaced and root.status is not Status.FAILED:
        return None
    trust = context.tenants.delegate(caller)
    if isinstance(operation.action, Apply) and operation.action.acts_later and "trust_id" not in trust:
        raise NotNow(
            "A scaling policy acts for you later, which takes a trust, and Keystone "
            "gives none for this login. Log in with a password instead."
        )
    return trust


def revoke_released(context: ServiceContext, root_id: str | None = None) -> None:
    """Revoke the trusts that one stack, or any, has released, unless it or a queued operation has them."""
    store = context.store
    for its_root_id, released in store.operations.released_trusts(root_id):
        with store.one_moment():
            queue = [
                each for root in store.roots(id=its_root_id) for each in store.operations.queue(root.key)
            ]
            in_use = [store.operations.trust(its_root_id), *(each.trust for each in queue)]
        if released.trust in in_use or context.tenants.revoke(released.trust):
            store.operations.forget_trust(released)
