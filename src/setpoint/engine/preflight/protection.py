"""Blocks a plan that would delete, replace, rebuild or let go of what is protected."""

from collections.abc import Sequence

from setpoint.engine.state.protection import losing, protection_at, protection_of, refusal
from setpoint.engine.state.tree import Tree
from setpoint.model.plans import Action, Change

_FATES = {
    Action.DELETE: "deleted",
    Action.REPLACE: "replaced",
    Action.RETAIN: "taken out of the stack",
    Action.IMPORT: "managed no more",
}
_MOST_NAMED = 10


def _fate(change: Change) -> str:
    rebuilds = any(each.effect == "rebuild" for each in change.differences)
    return _FATES.get(change.action, "rebuilt" if rebuilds else losing(change.loses))


def protection_blockers(tree: Tree, changes: Sequence[Change], *, destroys: bool = False) -> list[str]:
    root = tree.root
    if not root.protected:
        return []
    if destroys and "" in root.protected:
        return [f"Stack {root.name}: {refusal(root, '', 'destroyed')}"]
    stored, blockers = tree.paths(), dict[str, str]()
    for change in changes:
        if change.instance_id in stored and change.action in _FATES:
            protected = protection_of(tree, stored[change.instance_id][1], change.loses)
        elif change.action is Action.IMPORT:  # It is given an external_id.
            found = (protection_of(tree, each) for each in tree.at(change.resource))
            protected = next((each for each in found if each is not None), None)
        else:
            # A surge member has no instance yet. Members that are unknown are left to the gate.
            harms = change.action is Action.DELETE or (change.data_loss and not change.subtree)
            made_again = change.action is Action.CREATE
            protected = protection_at(root, change.resource) if harms and not made_again else None
        if protected is not None:
            blockers.setdefault(change.resource, refusal(root, protected, _fate(change)))
    named = [f"{path}: {why}" for path, why in blockers.items()]
    more = len(named) - _MOST_NAMED
    return named[:_MOST_NAMED] + ([f"So would {more:,} more that are protected."] if more > 0 else [])
