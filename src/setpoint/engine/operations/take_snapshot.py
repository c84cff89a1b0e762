"""Take a snapshot of a stack: its template, its generated secrets, and copies of its servers and volumes."""

import hashlib
import uuid
from collections.abc import Iterator
from functools import partial

from setpoint.engine.apply.each_resource import EachResource
from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.operations.admission import queued, require_idle
from setpoint.engine.plan.edited import require_current
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import GeneratedSecrets, StackSnapshots
from setpoint.model.groups import GroupType
from setpoint.model.operations import NotNow, Operation, StackSnapshot, TakeSnapshot, new_operation
from setpoint.model.reasons import SUPERSEDED
from setpoint.model.records import Status, Verb
from setpoint.model.values import Json


def admit(engine: EngineContext, name: str | None) -> Operation:
    require_idle(root := engine.tree.root)
    if root.verb is Verb.DELETE or root.revision_id is None:
        raise NotNow(f"Stack {root.name} has nothing of which to take a snapshot.")
    require_current(root, root.revision_id)  # It could not be restored.
    for stack in engine.tree.nested.values():
        holders = engine.tree.holders(stack.id) if stack.own else ()
        kinds = map(engine.type_of, holders)
        if any(not (isinstance(kind, GroupType) and kind.has_lasting_members) for kind in kinds):
            raise NotNow(
                f"Stack {stack.name} was updated by itself, and a snapshot has only its root's template. "
                "Update the root first."
            )
    return new_operation(root, TakeSnapshot(str(uuid.uuid4()), name), Verb.SNAPSHOT)


def to_be_taken(operation: Operation) -> StackSnapshot:
    action = operation.action
    assert isinstance(action, TakeSnapshot)
    return StackSnapshot(id=action.id, name=action.name, created_at=operation.created_at)


def snapshots_of(engine: EngineContext) -> Iterator[StackSnapshot]:
    """A stack's snapshots, oldest first, and then those that are queued. They are read a few at a time."""
    taking = (to_be_taken(each) for each in queued(engine) if isinstance(each.action, TakeSnapshot))
    coming = {each.id: each for each in taking}
    for stored in engine.store.listings.snapshots(engine.tree.root.id):
        coming.pop(stored.id, None)
        yield stored
    yield from coming.values()


async def run(execution: Execution, operation: Operation, action: TakeSnapshot) -> bool:
    engine, root = execution.engine, execution.engine.tree.root
    if root.revision_id is None:
        return True
    [snapshot] = (each for each in snapshots_of(engine) if each.id == action.id)
    snapshot.bundle = snapshot.bundle or engine.store.revision(root.revision_id)
    snapshot.generated = dict(_generated_secrets(engine))
    execution.journal.put(snapshot)
    succeeded = await EachResource(partial(_copy, snapshot), "Saving", "Saved").run(execution, operation)
    if succeeded or not execution.released:
        snapshot.status = Status.COMPLETE if succeeded else Status.FAILED
        snapshot.reason = SUPERSEDED.message if root.status is Status.IN_PROGRESS else root.reason
    execution.journal.put(snapshot)
    return succeeded


def _generated_secrets(engine: EngineContext) -> Iterator[tuple[str, Json]]:
    for path, each in engine.tree.walk(engine.tree.root.id, current=True):
        if data := GeneratedSecrets.of(engine.type_of(each)).generated(each):
            yield path, {"kind": each.kind, "properties": dict(each.properties), "data": dict(data)}


async def _copy(snapshot: StackSnapshot, life: Lifecycle) -> None:
    is_copied = "properties" in snapshot.resources.get(life.path, {})
    if is_copied or not isinstance(life.type, StackSnapshots):
        return
    # The same if another worker carries on, so that a copy that was begun is found.
    token = f"setpoint-{hashlib.sha256(f'{snapshot.id}/{life.path}'.encode()).hexdigest()[:20]}"
    entry = snapshot.resources[life.path] = {"kind": life.instance.kind, "token": token}
    life.run.journal.put(snapshot)
    entry["properties"] = dict(await life.capture(token))
    life.run.journal.put(snapshot)
