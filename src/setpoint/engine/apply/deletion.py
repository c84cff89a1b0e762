"""Deleting instances, each after all that needs it."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from setpoint.engine.apply.approval import authorise, require_unprotected
from setpoint.engine.apply.hooks import Hooks
from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.apply.links import retain_links
from setpoint.engine.apply.run import Run
from setpoint.engine.apply.writing import ITSELF
from setpoint.engine.plan.credentials import missing_signal_url_to_delete
from setpoint.engine.plan.graph import Edges, find_cycle
from setpoint.engine.plan.policies import is_retained, loss_on_delete
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.journal import Writer
from setpoint.engine.runtime.walk import walk
from setpoint.engine.state.protection import protection_of
from setpoint.engine.state.tree import Tree
from setpoint.model.capabilities import Handover
from setpoint.model.plans import Action
from setpoint.model.records import ResourceInstance, Retained, Status, Verb
from setpoint.model.steps import Blocked, Failed


def deletion_order(to_delete: Sequence[ResourceInstance]) -> Edges:
    edges: Edges = {instance.id: set() for instance in to_delete}
    for instance in to_delete:
        for needed in instance.requires:
            if needed in edges:
                edges[needed].add(instance.id)
    # An update that reversed a dependency and then failed has left both directions recorded.
    while cycle := find_cycle(edges):
        before, after = next(pairwise(cycle))
        edges[after].remove(before)
    return edges


def mark_leaving(run: Run, unwanted: Iterable[ResourceInstance]) -> list[ResourceInstance]:
    """Mark these instances, and all inside them, as to be deleted, unless they stay. Returns those marked."""
    leaving = []
    for instance in unwanted:
        if not is_retained(instance) and protection_of(run.tree, instance) is None:
            run.tree.leaving.add(instance.id)
            leaving += [instance, *mark_leaving(run, run.tree.members(run.tree.inner_stack(instance)))]
    return leaving


async def delete_instances(
    run: Run, to_delete: Sequence[ResourceInstance], *, first: bool = False, retry_blocked: bool = True
) -> bool:
    """Returns whether all are deleted. Unless `retry_blocked`, a blocked one is left and has not failed."""
    by_id = {instance.id: instance for instance in to_delete}
    mark_leaving(run, to_delete)

    async def visit(instance_id: str) -> bool:
        instance = by_id[instance_id]
        path = run.tree.path_of(instance)
        try:
            return await dispose(run, path, instance, first=first, retry_blocked=retry_blocked)
        except Exception as error:
            if retry_blocked or not isinstance(error, Blocked):
                run.fail(path, instance, error)
            return False

    return await walk(deletion_order(to_delete), visit)


async def dispose(
    run: Run,
    path: str,
    instance: ResourceInstance,
    *,
    first: bool,
    retry_blocked: bool = True,
    gone: bool = False,
) -> bool:
    """Take an instance out of the stack. If it is `gone`, only its secondary objects are deleted.

    `first` says that the whole stack has not succeeded yet.
    """
    run.cancellation.check_before_starting()
    if not run.tree.has(instance):
        return True
    life, inner = Lifecycle(run, path, instance), run.tree.inner_stack(instance)
    gone = gone or (instance.physical_id is None and not instance.unanswered)
    hooks = Hooks(run, path, instance)
    if not gone:
        require_unprotected(run, instance, "taken out of the stack" if is_retained(instance) else "deleted")
        if problem := missing_signal_url_to_delete(run.engine, path, instance):
            raise Failed(f"{problem.message} {problem.suggestion}")
        await hooks.around_delete("pre-delete")
    if instance.external or (is_retained(instance) and not gone):
        if instance.physical_id is None and not instance.external:  # Only by its id is it known as retained.
            life.record_observation((await run.observer.read(instance)).instance or instance)
        life.mark(Verb.DELETE, Status.COMPLETE, "Retained: it stays in the cloud")
        await hooks.around_delete("post-delete")
        retain_links(run.engine, run.journal, instance)
        abandon(run.tree, run.journal, instance)
        return True
    if any(other.id not in run.tree.leaving for other in _co_holders(run.engine, instance)):
        life.mark(Verb.DELETE, Status.COMPLETE, "Not deleted: another instance manages its object now")
        remove_rows(run.tree, run.journal, instance)
        return True

    if not gone and not inner:
        # The gate checks this too, but only once the step has begun, and never for a local type.
        loses = loss_on_delete(instance, life.type) if instance.made else None
        authorise(run, path, instance, Action.DELETE, loses, "it is no longer wanted", first=first)
    if run.woken and (instance.verb, instance.status) == (Verb.DELETE, Status.COMPLETE):
        await hooks.around_delete("post-delete")
        remove_rows(run.tree, run.journal, instance)
        return True
    if (instance.verb, instance.status) != (Verb.DELETE, Status.IN_PROGRESS):
        life.mark(Verb.DELETE, Status.IN_PROGRESS, "Deleting")
    if not inner:
        # A create that got no answer, and lands only now, has made something after all.
        absent = gone and ITSELF not in instance.unanswered
        await life.delete(absent=absent, first=first, retry_blocked=retry_blocked)
    elif not await delete_instances(run, run.tree.members(inner), first=first, retry_blocked=retry_blocked):
        if retry_blocked:
            run.fail_stack(path, instance)
        return False
    life.mark(Verb.DELETE, Status.COMPLETE, "Deleted")
    if not gone:
        await hooks.around_delete("post-delete")
    remove_rows(run.tree, run.journal, instance)
    return True


def _co_holders(engine: EngineContext, instance: ResourceInstance) -> list[ResourceInstance]:
    """The other instances that manage the same object. If one of them stays, so does the object."""
    holders = engine.tree.holders(instance.physical_id)
    others = (other for other in holders if other is not instance and other.verb is not Verb.DELETE)
    alike = (other for other in others if engine.identity(other) == engine.identity(instance))
    # One that is restorable was deleted when it was released.
    return [
        other for other in alike if not (other.released and Handover.of(engine.type_of(other)).restorable)
    ]


def remove_rows(tree: Tree, journal: Writer, instance: ResourceInstance) -> None:
    if inner := tree.inner_stack(instance):
        journal.drop(tree.nested.pop(inner))
    tree.remove(instance)
    journal.drop(instance)


def abandon(tree: Tree, journal: Writer, instance: ResourceInstance) -> None:
    """Forget an instance and all inside it, tokens included, so that it is never taken for a duplicate."""
    for member in tree.members(tree.inner_stack(instance)):
        abandon(tree, journal, member)
    for unconfirmed in [
        unconfirmed
        for unconfirmed in tree.unconfirmed_creates.values()
        if unconfirmed.instance.id == instance.id
    ]:
        journal.drop(tree.unconfirmed_creates.pop(unconfirmed.id))
    if instance.physical_id and not instance.external and not tree.inner_stack(instance):
        journal.put(Retained.of(instance))
    remove_rows(tree, journal, instance)
