"""Restore a snapshot: an apply of its template, which is told which copies to use."""

import asyncio
from collections.abc import Mapping

from setpoint.engine.operations.admission import queued, require_idle
from setpoint.engine.operations.apply import propose_unattended
from setpoint.engine.plan.edited import require_restorable
from setpoint.engine.runtime.context import Setting
from setpoint.model.capabilities import StackSnapshots
from setpoint.model.operations import Apply, Checkpoint, DeleteSnapshot, NotNow, Operation, StackOptions
from setpoint.model.plans import Action, Plan
from setpoint.model.problems import InvalidInput
from setpoint.model.records import Status, Verb
from setpoint.model.values import Json, Properties


async def admit(setting: Setting, checkpoint: Checkpoint) -> Operation:
    require_idle(root := setting.tree.root)
    if checkpoint.status != Status.COMPLETE or checkpoint.bundle is None:
        raise NotNow("Only a snapshot that is complete can be restored.")
    if any(each.action == DeleteSnapshot(checkpoint.id) for each in queued(setting)):
        raise NotNow("The snapshot is being deleted.")
    require_restorable(root, checkpoint.id)
    if why := await _missing_copies(setting, checkpoint):
        raise NotNow(why)
    copies = {path: entry["properties"] for path, entry in checkpoint.resources.items()}
    proposal = await propose_unattended(
        setting, Verb.RESTORE, checkpoint.bundle, StackOptions.of(root), copies
    )
    if why := _unrestorable(setting, proposal.plan, copies):
        raise NotNow(why)
    assert isinstance(proposal.operation.action, Apply)
    proposal.operation.action.snapshot_id = checkpoint.id
    return proposal.operation


async def check_resumable(setting: Setting, operation: Operation) -> None:
    """A restore that has failed may be resumed long after, when its copies are gone."""
    assert isinstance(operation.action, Apply)
    wanted, stored = operation.action.snapshot_id, setting.store.listings.checkpoints(operation.root_id)
    checkpoint = next((each for each in stored if each.id == wanted and each.status == Status.COMPLETE), None)
    if checkpoint is None:
        raise InvalidInput("The restore cannot be resumed without its snapshot. Restore one again.")
    if why := await _missing_copies(setting, checkpoint):
        raise InvalidInput(why)


async def _missing_copies(setting: Setting, checkpoint: Checkpoint) -> str | None:
    """Why a restore must not begin: it would overwrite some disks, and then fail at another."""

    async def why(path: str, entry: Json) -> str | None:
        resource_type = setting.catalog.get(entry["kind"])
        assert isinstance(resource_type, StackSnapshots), "It made the copy."
        problem = await resource_type.unusable_copy(setting.cloud, entry["properties"])
        return problem and f"for {path}, {problem}"

    asked = (why(path, entry) for path, entry in sorted(checkpoint.resources.items()) if entry["properties"])
    if problems := [each for each in await asyncio.gather(*asked) if each]:
        return (
            f"The snapshot cannot be restored: {'; '.join(problems)}. "
            "Its resource_data has the ids of the other copies, to be restored by hand."
        )
    return None


def _unrestorable(setting: Setting, plan: Plan, restored: Mapping[str, Properties]) -> str | None:
    """Why the plan of a restore must not be applied."""
    written = {
        change.resource for change in plan.changes if change.action not in (Action.DELETE, Action.RETAIN)
    }
    if external := sorted(path for path in written if any(each.external for each in setting.tree.at(path))):
        return f"The restore would take over {', '.join(external)}, which is external now. Forget it first."
    unknown = tuple(f"{change.resource}/" for change in plan.changes if change.subtree)
    missed = (path for path, copies in restored.items() if copies and not path.startswith(unknown))
    if gone := sorted(set(missed) - written):
        return (
            f"The snapshot has copies of {', '.join(gone)}, which its group no longer has. "
            "The snapshot's resource_data has their ids, to be restored by hand."
        )
    return None
