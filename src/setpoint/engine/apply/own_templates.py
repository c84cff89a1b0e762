"""Brings one nested stack to a template of its own, and leaves the rest of its root stack alone."""

from setpoint.engine.apply.balancing import rebalance
from setpoint.engine.apply.cleanup import commit_groups, run_postponed
from setpoint.engine.apply.converge import Converger
from setpoint.engine.apply.goal import converge_fully
from setpoint.engine.apply.growth import reserve_change
from setpoint.engine.apply.nesting import store_outcome, store_own_template
from setpoint.engine.apply.run import Run
from setpoint.engine.plan.own_names import OwnNames
from setpoint.engine.plan.scope import open_stored
from setpoint.engine.preflight.future_links import FutureLinks
from setpoint.model.operations import OwnTemplate
from setpoint.model.reasons import COMPLETED, STARTED, Reason
from setpoint.model.records import ResourceInstance, Status
from setpoint.model.values import reveal


async def reach_own_template(run: Run, own: OwnTemplate | None = None) -> bool:
    """Bring the operation's target to this template. With none, it is rolled back to its last good one."""
    operation, path = run.operation, run.operation.target
    holder = run.tree.at(path)[0]
    if (holder.verb, holder.status) != (operation.verb, Status.IN_PROGRESS):
        run.recorder.mark(path, holder, operation.verb, Status.IN_PROGRESS, STARTED)
    try:
        if own and not operation.is_deleting:
            store_own_template(run, holder, own)
        succeeded = await _reach(run, path, holder)
    except Exception as error:
        run.fail(path, holder, error)
        return False
    if not succeeded:
        run.fail_stack(path, holder)
        return False
    done = Reason(f"Rolled back after: {operation.failure}") if operation.failure else COMPLETED
    run.recorder.mark(path, holder, operation.verb, Status.COMPLETE, done)
    return True


async def _reach(run: Run, path: str, holder: ResourceInstance) -> bool:
    revision_id = run.tree.root.revision_id or ""
    bundle, undoing = run.engine.store.revision(revision_id), run.options.rolling_back
    parent, outcome = await run.observer.resolve(
        lambda: open_stored(run.observer, bundle, path, undoing=undoing)
    )
    assert outcome.inner, "All that is stored is known."
    store_outcome(run, holder, outcome)
    run.cancellation.check_before_starting()
    run.own_names, run.future_links = OwnNames(outcome.inner), FutureLinks(revision_id, path)
    leaving = run.tree.resources(holder.physical_id).keys() - outcome.inner.definition.resources.keys()
    await rebalance(run, parent, holder, Converger, leaving)
    if converged := await converge_fully(run, outcome.inner):
        run.cancellation.check_before_starting()
        parent.outcomes.pop(holder.name, None)
        reference = reveal(await run.observer.resolve(lambda: parent.reference(holder.name)))
        reserve_change(run, holder, holder.reference, reference)
        holder.reference, run.operation.is_deleting = reference, True
        run.journal.put(holder)
        run.journal.put(run.operation)
        commit_groups(run, [holder])
    if converged or not run.is_stopping:
        await rebalance(run, parent, holder, Converger, leaving)
    return converged and await run_postponed(run, path)
