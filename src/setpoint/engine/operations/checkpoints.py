"""Taking and discarding checkpoints. Restoring one is an update that is told which copies to use."""

import asyncio
import hashlib
from collections.abc import Mapping
from functools import partial

from setpoint.engine.operations.actions import StackAction
from setpoint.engine.reading import Setting
from setpoint.engine.removal_check import checked_by
from setpoint.engine.running.gate import check_discard
from setpoint.engine.running.lifecycle import Lifecycle
from setpoint.engine.running.run import Run
from setpoint.model.capabilities import StackSnapshots
from setpoint.model.orders import Checkpoint
from setpoint.model.plans import Action, Plan
from setpoint.model.records import Status, Verb
from setpoint.model.values import Json, Properties


async def take(run: Run, checkpoint: Checkpoint) -> bool:
    async def capture(life: Lifecycle) -> None:
        copied = "properties" in checkpoint.resources.get(life.path, {})
        if copied or not isinstance(life.type, StackSnapshots):
            return
        # The same on a take-over, so that a copy that was begun is found.
        token = f"setpoint-{hashlib.sha256(f'{checkpoint.id}/{life.path}'.encode()).hexdigest()[:20]}"
        entry = checkpoint.resources[life.path] = {"kind": life.instance.kind, "token": token}
        run.journal.put(checkpoint)
        entry["properties"] = dict(await life.capture(token))
        run.journal.put(checkpoint)

    run.journal.put(checkpoint)
    return await StackAction(Verb.SNAPSHOT, "Saving", "Saved", capture).on_stack(run, run.tree.root.id)


def restoring(checkpoint: Checkpoint) -> Mapping[str, Properties]:
    return {path: entry["properties"] for path, entry in checkpoint.resources.items()}


async def missing_copies(setting: Setting, checkpoint: Checkpoint) -> str | None:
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


def unrestorable(setting: Setting, plan: Plan, restored: Mapping[str, Properties]) -> str | None:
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


async def discard(run: Run, checkpoint: Checkpoint) -> bool:
    checkpoint.status, checkpoint.reason = Status.FAILED, "Its deletion has begun, and not finished"
    run.journal.put(checkpoint)
    for path, entry in checkpoint.resources.items():
        resource_type = run.setting.catalog.get(entry["kind"])
        assert isinstance(resource_type, StackSnapshots), "It made the copy."
        step = partial(resource_type.discard, run.setting.cloud, entry["token"])
        with checked_by(check_discard):
            await run.retrier.run(step, partial(run.recorder.waiting, path))
    run.journal.drop(checkpoint)
    return True


async def discard_all(run: Run) -> None:
    """As in Heat, they go with their stack."""
    for checkpoint in run.setting.store.orders.checkpoints(run.tree.root.id):
        await discard(run, checkpoint)
