"""Take a snapshot of a stack: its template, and copies of the data of its servers and volumes."""

import hashlib
import uuid
from collections.abc import Iterator
from functools import partial

from setpoint.engine.apply.each_resource import EachResource
from setpoint.engine.apply.execution import Execution
from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.operations.admission import queued, require_idle
from setpoint.engine.runtime.context import Setting
from setpoint.model.capabilities import StackSnapshots
from setpoint.model.operations import Checkpoint, NotNow, Operation, TakeSnapshot, new_operation
from setpoint.model.reasons import OWNER_DIED
from setpoint.model.records import Status, Verb


def admit(setting: Setting, name: str | None) -> Operation:
    require_idle(root := setting.tree.root)
    if root.verb is Verb.DELETE or root.revision_id is None:
        raise NotNow(f"Stack {root.name} has nothing of which to take a snapshot.")
    return new_operation(root, TakeSnapshot(str(uuid.uuid4()), name), Verb.SNAPSHOT)


def to_be_taken(operation: Operation) -> Checkpoint:
    action = operation.action
    assert isinstance(action, TakeSnapshot)
    return Checkpoint(id=action.id, name=action.name, created_at=operation.created_at)


def snapshots_of(setting: Setting) -> Iterator[Checkpoint]:
    """Oldest first, with those that are queued and not begun. They are read a few at a time."""
    taking = (to_be_taken(each) for each in queued(setting) if isinstance(each.action, TakeSnapshot))
    coming = {each.id: each for each in taking}
    for stored in setting.store.listings.checkpoints(setting.tree.root.id):
        coming.pop(stored.id, None)
        yield stored
    yield from coming.values()


async def run(execution: Execution, operation: Operation, action: TakeSnapshot) -> bool:
    setting, root = execution.setting, execution.setting.tree.root
    if root.revision_id is None:
        return True
    [checkpoint] = (each for each in snapshots_of(setting) if each.id == action.id)
    checkpoint.bundle = checkpoint.bundle or setting.store.revision(root.revision_id)
    execution.journal.put(checkpoint)
    succeeded = await EachResource(partial(_copy, checkpoint), "Saving", "Saved").run(execution, operation)
    if succeeded or not execution.released:
        checkpoint.status = Status.COMPLETE if succeeded else Status.FAILED
        checkpoint.reason = OWNER_DIED.message if root.status is Status.IN_PROGRESS else root.reason
    execution.journal.put(checkpoint)
    return succeeded


async def _copy(checkpoint: Checkpoint, life: Lifecycle) -> None:
    is_copied = "properties" in checkpoint.resources.get(life.path, {})
    if is_copied or not isinstance(life.type, StackSnapshots):
        return
    # The same on a take-over, so that a copy that was begun is found.
    token = f"setpoint-{hashlib.sha256(f'{checkpoint.id}/{life.path}'.encode()).hexdigest()[:20]}"
    entry = checkpoint.resources[life.path] = {"kind": life.instance.kind, "token": token}
    life.run.journal.put(checkpoint)
    entry["properties"] = dict(await life.capture(token))
    life.run.journal.put(checkpoint)
