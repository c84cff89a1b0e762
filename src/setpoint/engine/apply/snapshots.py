"""Deleting a stack's snapshots, with the copies that they are made of."""

from functools import partial

from setpoint.engine.apply.gate import check_discard
from setpoint.engine.apply.run import Run
from setpoint.engine.runtime.removal_check import checked_by
from setpoint.model.capabilities import StackSnapshots
from setpoint.model.operations import StackSnapshot
from setpoint.model.records import Status


async def discard(run: Run, snapshot: StackSnapshot) -> bool:
    snapshot.status, snapshot.reason = Status.FAILED, "Its deletion has begun, and not finished"
    run.journal.put(snapshot)
    for path, entry in snapshot.resources.items():
        resource_type = run.engine.catalog.get(entry["kind"])
        assert isinstance(resource_type, StackSnapshots), "It made the copy."
        step = partial(resource_type.discard, run.engine.cloud, entry["token"])
        with checked_by(check_discard):
            await run.retrier.run(step, partial(run.recorder.waiting, path))
    run.journal.drop(snapshot)
    return True


async def discard_all(run: Run) -> None:
    """Delete all of the stack's snapshots. As in Heat, they go with their stack."""
    for snapshot in run.engine.store.listings.snapshots(run.tree.root.id):
        await discard(run, snapshot)
