"""Restore a snapshot: an apply of its template, which is told which copies to use."""

import asyncio
from collections.abc import Mapping

from setpoint.engine.operations.admission import queued, require_idle
from setpoint.engine.operations.apply import propose_unattended
from setpoint.engine.plan.edited import require_restorable
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import StackSnapshots
from setpoint.model.operations import Apply, DeleteSnapshot, NotNow, Operation, StackOptions, StackSnapshot
from setpoint.model.plans import Action, Plan, unknown_subtrees
from setpoint.model.problems import InvalidInput
from setpoint.model.records import Status, Verb
from setpoint.model.values import Json, Properties


async def admit(engine: EngineContext, snapshot: StackSnapshot) -> Operation:
    require_idle(root := engine.tree.root)
    if snapshot.status != Status.COMPLETE or snapshot.bundle is None:
        raise NotNow("Only a snapshot that is complete can be restored.")
    if any(each.action == DeleteSnapshot(snapshot.id) for each in queued(engine)):
        raise NotNow("The snapshot is being deleted.")
    require_restorable(root, snapshot.id)
    if why := await _missing_copies(engine, snapshot):
        raise NotNow(why)
    copies = {path: entry["properties"] for path, entry in snapshot.resources.items()}
    proposal = await propose_unattended(
        engine, Verb.RESTORE, snapshot.bundle, StackOptions.of(root), copies, snapshot.generated
    )
    if why := _unrestorable(engine, proposal.plan, copies):
        raise NotNow(why)
    assert isinstance(proposal.operation.action, Apply)
    proposal.operation.action.snapshot_id = snapshot.id
    return proposal.operation


async def check_resumable(engine: EngineContext, operation: Operation) -> None:
    """Refuse to resume a restore whose snapshot or copies have gone since it failed."""
    assert isinstance(operation.action, Apply)
    wanted, stored = operation.action.snapshot_id, engine.store.listings.snapshots(operation.root_id)
    snapshot = next((each for each in stored if each.id == wanted and each.status == Status.COMPLETE), None)
    if snapshot is None:
        raise InvalidInput("The restore cannot be resumed without its snapshot. Restore one again.")
    if why := await _missing_copies(engine, snapshot):
        raise InvalidInput(why)


async def _missing_copies(engine: EngineContext, snapshot: StackSnapshot) -> str | None:
    """The refusal, if any copy is unusable. The restore would overwrite some disks, and then fail."""

    async def why(path: str, entry: Json) -> str | None:
        resource_type = engine.catalog.get(entry["kind"])
        assert isinstance(resource_type, StackSnapshots), "It made the copy."
        problem = await resource_type.unusable_copy(engine.cloud, entry["properties"])
        return problem and f"for {path}, {problem}"

    asked = (why(path, entry) for path, entry in sorted(snapshot.resources.items()) if entry["properties"])
    if problems := [each for each in await asyncio.gather(*asked) if each]:
        return (
            f"The snapshot cannot be restored: {'; '.join(problems)}. "
            "Its resource_data has the ids of the other copies, to be restored by hand."
        )
    return None


def _unrestorable(engine: EngineContext, plan: Plan, restored: Mapping[str, Properties]) -> str | None:
    """Why the plan of a restore must not be applied."""
    written = {
        change.resource for change in plan.changes if change.action not in (Action.DELETE, Action.RETAIN)
    }
    if external := sorted(path for path in written if any(each.external for each in engine.tree.at(path))):
        paths = ", ".join(external)
        return f"The restore would take over {paths}, which is external now. Update the stack without it."
    unknown = unknown_subtrees(plan.changes)
    missed = (path for path, copies in restored.items() if copies and not path.startswith(unknown))
    if gone := sorted(set(missed) - written):
        return (
            f"The snapshot has copies of {', '.join(gone)}, which its group no longer has. "
            "The snapshot's resource_data has their ids, to be restored by hand."
        )
    return None
