"""Deletes what a stack no longer declares, once the whole root stack has reached its template."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence

from setpoint.engine.apply.deletion import delete_instances
from setpoint.engine.apply.run import Run
from setpoint.engine.plan.rollback import kept_by_rollback
from setpoint.engine.state.names import paths_above
from setpoint.engine.state.own_templates import nested_stack
from setpoint.model.groups import GroupType
from setpoint.model.records import ResourceInstance, Status
from setpoint.model.values import same


def deletable(run: Run, unwanted: Sequence[ResourceInstance]) -> list[ResourceInstance]:
    """The instances that may be deleted: all of them, less those that a rollback keeps."""
    if not run.options.rolling_back:
        return list(unwanted)
    kept = kept_by_rollback(run.engine, run.options, unwanted)

    def others(instances: Sequence[ResourceInstance]) -> Iterator[ResourceInstance]:
        for each in instances:
            yield from others(run.tree.members(run.tree.inner_stack(each))) if each.id in kept else [each]

    return list(others(unwanted))


async def delete_unwanted(run: Run, unwanted: Sequence[ResourceInstance], *, retry_blocked: bool) -> bool:
    to_delete = deletable(run, [each for each in unwanted if run.tree.has(each)])
    done = await delete_instances(run, to_delete, retry_blocked=retry_blocked)
    for instance in unwanted if done else ():
        if run.tree.has(instance):
            path = run.tree.path_of(instance)
            run.warnings.append(
                f"{path} is kept: it is protected, an earlier command made it, or what stays needs it."
            )
    return done


def commit_groups(run: Run, instances: Iterable[ResourceInstance]) -> None:
    """After a success, drop the data for a rollback from these groups and nested stacks, at all depths."""
    for instance in instances:
        kind = run.engine.type_of(instance)
        if isinstance(kind, GroupType) and not same(data := dict(kind.settled(instance.data)), instance.data):
            instance.data = data
            run.journal.put(instance)
        if (stack := nested_stack(run.tree, instance)) and stack.good_own:
            stack.good_own = []
            run.journal.put(stack)
        commit_groups(run, run.tree.members(run.tree.inner_stack(instance)))


async def run_postponed(run: Run, top: str = "") -> bool:
    """Run the postponed cleanups. Nested stacks get a first try, and all that is left then runs together."""
    run.cleaning_up = True
    await retire(run, [path for path in run.postponed if path != top])
    if run.failures or (run.waits.parked and run.postponed):
        return False
    left, run.postponed = run.postponed, {}
    return all(await asyncio.gather(*(clean_up(True) for clean_up in left.values())))


async def retire(run: Run, paths: Sequence[str]) -> None:
    """Run the cleanups of these stacks now. One that is blocked stays postponed."""
    outcomes = await asyncio.gather(*(run.postponed[path](False) for path in paths))
    for path, done in zip(paths, outcomes, strict=True):
        if done:
            del run.postponed[path]


def fail_stacks_above(run: Run) -> None:
    """Mark the nested stacks above a failed deletion as failed. They were complete before the cleanup."""
    above = {each for path in run.failures for each in paths_above(path)}
    for path in sorted(above, reverse=True):
        for instance in run.tree.at(path)[:1]:
            if instance.status is Status.COMPLETE:
                run.recorder.mark(path, instance, instance.verb, Status.FAILED, run.why_unfinished(path))
