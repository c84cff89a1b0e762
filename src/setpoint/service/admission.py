"""Whether the state has room for a request. One that deletes or cancels always fits."""

from setpoint.model.orders import Deed, Order
from setpoint.model.records import RootStack
from setpoint.model.usage import SMALL, stored_size
from setpoint.store.store import Store


def require_room(store: Store, root: RootStack, order: Order, *, is_new: bool) -> None:
    """Raises `StateFull`."""
    usage, size = store.usage, stored_size(order.details)
    if is_new:
        if most := usage.limits.project_bytes:
            store.upkeep.trim_deleted(root.project_id, most // 4)
        usage.admit(root.project_id, root, size + stored_size(order.details["bundle"]))
    elif order.deed is Deed.CHANGE:
        usage.admit_update(root, size, stored_size(order.details["bundle"]))
    elif order.deed is Deed.CHECKPOINT:
        usage.admit(root.project_id, root, size + usage.template_size(root))
    elif size > SMALL:
        usage.admit(root.project_id, root, size)
