"""The template that a nested stack was given by itself, in place of its parent's."""

import msgspec

from setpoint.engine.state.tree import Tree
from setpoint.model.operations import OwnTemplate
from setpoint.model.records import NestedStack, ResourceInstance


def nested_stack(tree: Tree, holder: ResourceInstance | None) -> NestedStack | None:
    return tree.nested.get(holder.physical_id or "") if holder else None


def own_template(stack: NestedStack | None, *, good: bool = False) -> OwnTemplate | None:
    """The one in force, or with `good` the one to which a rollback returns."""
    if stack is None:
        return None
    stored = stack.good_own[0] if good and stack.good_own else stack.own
    return msgspec.convert(stored, OwnTemplate) if stored else None


def set_own_template(stack: NestedStack, own: OwnTemplate | None) -> None:
    """Put another in force. The last one that was reached in full is kept for a rollback."""
    stack.good_own, stack.own = stack.good_own or [stack.own], msgspec.to_builtins(own)
