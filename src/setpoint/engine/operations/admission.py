"""What the rules of admission share. They see a stack whose status already shows its queued operations."""

from setpoint.engine.runtime.context import EngineContext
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
    """Refuse unless the stack is idle, and its deletion has not begun."""
    require_idle(root)
    if root.verb is Verb.DELETE:
        raise NotNow(f"Stack {root.name} is being deleted.")


def queued(engine: EngineContext) -> list[Operation]:
    root = engine.tree.root
    return [each for each in engine.store.operations.queue(root.key) if each.root_id == root.id]


def queued_update(engine: EngineContext) -> Apply | None:
    """The newest create or update that is queued with a service, or None if that has begun."""
    if engine.tree.root.status is Status.COMPLETE:
        return None
    begun = engine.tree.operation
    for each in reversed(queued(engine)):
        if isinstance(each.action, Apply) and not each.by_command:
            return None if begun and begun.id == each.id else each.action
    return None


def latest_bundle(engine: EngineContext) -> Bundle | None:
    """The bundle that the stack was last given, even if that update has not begun."""
    if update := queued_update(engine):
        return update.bundle
    revision_id = engine.tree.root.revision_id
    return engine.store.revision(revision_id) if revision_id else None


def latest_options(engine: EngineContext) -> StackOptions:
    update = queued_update(engine)
    return (update and update.options) or StackOptions.of(engine.tree.root)
