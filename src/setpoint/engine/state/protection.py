"""Protection: paths of a stack at and below which nothing is deleted, replaced, rebuilt or let go."""

from setpoint.engine.state.names import is_within
from setpoint.engine.state.tree import Tree
from setpoint.model.records import ResourceInstance, RootStack


def protection_at(root: RootStack, path: str) -> str | None:
    """The protected path that covers this one, if any."""
    return next((each for each in root.protected if is_within(path, each)), None)


def protection_of(tree: Tree, instance: ResourceInstance, loses: str | None = None) -> str | None:
    """The protected path that covers the instance or anything inside it, if any.

    A failed create can still be tried again: what never came into service counts only if it `loses` data.
    """
    if not tree.root.protected or instance.external or not tree.has(instance):
        return None
    own = protection_at(tree.root, tree.path_of(instance)) if instance.made or loses else None
    inside = (protection_of(tree, each) for each in tree.members(tree.inner_stack(instance)))
    return own if own is not None else next((each for each in inside if each is not None), None)


def refusal(root: RootStack, protected: str, fate: str) -> str:
    words = " ".join(filter(None, (root.name, protected)))
    subject = protected or f"stack {root.name}"
    return f"It would be {fate}, but {subject} is protected. To allow that, run `setpoint unprotect {words}`."


def losing(loses: str | None) -> str:
    """The fate, for `refusal`, of what an update in place takes something from."""
    return f"changed so that it loses {loses or 'data'}"


def follow_move(old: RootStack, old_path: str, new: RootStack, new_path: str) -> None:
    """Keep a resource that moves, and all inside it, as protected as it was."""
    inside = [each for each in old.protected if is_within(each, old_path)]
    arriving = {new_path + each.removeprefix(old_path) for each in inside}
    from_above = protection_at(old, old_path) is not None
    old.protected = [each for each in old.protected if each not in inside]
    if from_above and protection_at(new, new_path) is None:
        arriving.add(new_path)
    new.protected = sorted({*new.protected, *arriving})


def declare(root: RootStack, paths: list[str], *, at_end: bool = False) -> None:
    """Protect the paths that a stacks file names. One that was lifted waits until the update has ended."""
    if at_end:
        root.unprotected = []
    root.protected = sorted({*root.protected, *(each for each in paths if each not in root.unprotected)})
