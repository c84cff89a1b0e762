"""What the rules of admission share. They see a stack whose status already shows its queued operations."""

from setpoint.engine.runtime.context import Setting
from setpoint.model.bundle import Bundle
from setpoint.model.operations import (
    Apply,
    InProgress,
    NotNow,
    Operation,
    StackOptions,
)
from setpoint.model.records import RootStack, Status, Verb


def require_idle(root: RootStack) -> None:
    if root.status is Status.IN_PROGRESS:
        raise InProgress(f"Stack {root.name} already has an action ({root.verb}) in progress.")


def require_standing(root: RootStack) -> None:
    """Idle, and not partly deleted."""
    require_idle(root)
    if root.verb is Verb.DELETE:
        raise NotNow(f"Stack {root.name} is being deleted.")


def queued(setting: Setting) -> list[Operation]:
    root = setting.tree.root
    return [each for each in setting.store.operations.queue(root.key) if each.root_id == root.id]


def queued_update(setting: Setting) -> Apply | None:
    """The newest apply that was submitted to a service, unless it had begun when the stack was read."""
    if setting.tree.root.status is Status.COMPLETE:
        return None
    begun = setting.tree.operation
    for each in reversed(queued(setting)):
        if isinstance(each.action, Apply) and not each.by_command:
            return None if begun and begun.id == each.id else each.action
    return None


def latest_bundle(setting: Setting) -> Bundle | None:
    """What the stack was last given, even if that operation has not begun."""
    if update := queued_update(setting):
        return update.bundle
    revision_id = setting.tree.root.revision_id
    return setting.store.revision(revision_id) if revision_id else None


def latest_options(setting: Setting) -> StackOptions:
    update = queued_update(setting)
    return (update and update.options) or StackOptions.of(setting.tree.root)
