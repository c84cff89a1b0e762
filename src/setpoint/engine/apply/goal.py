"""Brings a whole root stack to its operation's revision: converge, and only then delete what is left over."""

from typing import cast

from setpoint.engine.apply.cleanup import commit_groups, delete_unwanted, fail_stacks_above, run_postponed
from setpoint.engine.apply.converge import Converger
from setpoint.engine.apply.duplicates import delete_duplicates
from setpoint.engine.apply.links import drop_kept_links
from setpoint.engine.apply.run import Run
from setpoint.engine.apply.snapshots import discard_all
from setpoint.engine.plan.own_names import OwnNames
from setpoint.engine.plan.policies import apply_policies
from setpoint.engine.plan.scope import Scope, root_scope
from setpoint.model.bundle import Bundle
from setpoint.model.records import Verb
from setpoint.model.steps import Failed
from setpoint.template.stack import Stack

_MOST_CONVERGES = 5


async def reach_revision(run: Run) -> bool:
    tree, revision_id = run.tree, run.operation.revision_id
    await delete_duplicates(run)
    if revision_id is None:
        run.postponed[""] = lambda retry_blocked: delete_unwanted(
            run, tree.members(tree.root.id), retry_blocked=retry_blocked
        )
    elif not await _converge(run, run.engine.store.revision(revision_id)):
        return False
    else:
        if run.postponed:
            run.cancellation.check_before_starting()
            if not run.operation.held:  # What is about to be deleted cannot be gone back to.
                tree.root.good_revision_id, tree.root.partly_applied = revision_id, False
            run.operation.is_deleting = True
            run.journal.put(run.operation)
        commit_groups(run, tree.members(tree.root.id))
    if not (cleaned := await run_postponed(run)):
        fail_stacks_above(run)
    elif run.operation.verb is Verb.DELETE:
        await discard_all(run)  # Last, so that a destroy that fails can still be restored from them.
    await delete_duplicates(run)
    return cleaned


async def _converge(run: Run, bundle: Bundle) -> bool:
    scope = root_scope(run.observer, bundle)
    run.tree.root.description = scope.definition.description
    return await converge_fully(run, scope)


async def converge_fully(run: Run, scope: Scope) -> bool:
    """Converge a stack, and again if a resource was deleted to make way and must be made anew."""
    bundle = cast(Stack, scope.definition).scope.library.bundle
    for instance in apply_policies(run.engine, bundle, scope.definition, scope.stack_id):
        run.journal.put(instance)
    for _ in range(_MOST_CONVERGES):
        run.own_names, run.displaced = OwnNames(scope), False
        if not await Converger(run, scope).converge():
            return False
        if not run.displaced:
            # A link may be kept for a resource that is left out.
            return bool(run.operation.held) or await drop_kept_links(run, scope.path)
        scope = Scope(run.observer, scope.definition, scope.identity, scope.path)
    raise Failed("Its resources keep having to make way for each other.")
