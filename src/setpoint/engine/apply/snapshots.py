"""Deleting a stack's snapshots, with the copies that they are made of."""

from functools import partial

from setpoint.engine.apply.gate import check_discard
from setpoint.engine.apply.run import Run
from setpoint.engine.runtime.removal_check import checked_by
from setpoint.model.capabilities import StackSnapshots
from setpoint.model.operations import Checkpoint
from setpoint.model.records import Status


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
    for checkpoint in run.setting.store.listings.checkpoints(run.tree.root.id):
        await discard(run, checkpoint)
