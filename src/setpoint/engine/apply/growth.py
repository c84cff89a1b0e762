"""Checks that the state has room for what a step is about to store, before the step changes anything."""

from collections.abc import Callable
from typing import TypeVar

from setpoint.engine.apply.run import Run
from setpoint.engine.plan.decision import Decision
from setpoint.model.records import ResourceInstance, Verb
from setpoint.model.steps import Blocked
from setpoint.model.usage import SMALL, StateFull, stored_size
from setpoint.model.values import Json, same
from setpoint.template import limits
from setpoint.template.tally import NoRoom

T = TypeVar("T")

_INSTANCE_BYTES = 1500
"""The stored size of an instance that has no properties."""


def reserve_resource(run: Run, decision: Decision) -> None:
    desired = decision.desired
    kept = decision.subject.instance if decision.subject and decision.keeps else decision.pending_row
    if kept and not decision.action and same(kept.metadata, desired.metadata):
        return
    size = stored_size([decision.properties, desired.metadata, desired.masked, desired.secrets])
    if kept:
        # The properties of each unfinished update stay beside those of the next.
        before = [] if kept.attempts else [kept.properties, kept.metadata, kept.masked, kept.secrets]
        run.journal.meter.reserve(size - stored_size(before), leeway=True, force=_must_go_on(run))
        return
    # Each resource may stand beside its replacement, but failed updates must not pile up more.
    if run.tree.size >= 2 * (most := limits.current().resources) and not _must_go_on(run):
        raise StateFull(
            f"With what updates have yet to delete, the stack has twice the limit of {most:,} resources. "
            "Update it to fewer of those that it has."
        )
    run.journal.meter.reserve(size + _INSTANCE_BYTES + 2 * len(desired.path), force=_must_go_on(run))


def reserve_change(run: Run, instance: ResourceInstance, before: Json, after: Json) -> None:
    """Reserve room for a change to a value that is stored with an instance."""
    if (size := stored_size(after)) > SMALL:
        size -= stored_size(before)
        meter, deleting = run.journal.meter, instance.verb is Verb.DELETE
        if deleting and size > SMALL and not meter.fits_for_now(size):
            raise Blocked("The state has no room for its last action until other resources are deleted")
        meter.reserve(size, force=size <= SMALL or deleting or _must_go_on(run))


async def expand_when_it_fits(run: Run, expand: Callable[[], T]) -> T:
    """Expand a nested stack. If it exceeds a limit, wait and retry for as long as another may shrink."""
    while True:
        try:
            return await run.observer.resolve(expand)
        except NoRoom:
            if not (run.observer.tally.may_shrink and await run.retrier.other_work()):
                raise


def _must_go_on(run: Run) -> bool:
    """Whether it is a rollback or a deletion, which a full state must not stop."""
    return run.operation.verb in (Verb.ROLLBACK, Verb.DELETE)
