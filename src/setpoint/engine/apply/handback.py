"""After a failure, gives each old instance back what it released for a successor that failed."""

from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.apply.run import Run
from setpoint.engine.state.tree import Tree
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance, Status, Verb


def stranded(tree: Tree) -> list[tuple[ResourceInstance, ResourceInstance | None]]:
    """The released instances whose successor did not complete, each with that successor if it is left."""
    stored = {instance.id: instance for _, instance in tree.walk(tree.root.id)}
    released = (
        each for each in stored.values() if each.released and each.made and each.verb is not Verb.DELETE
    )
    pairs = ((each, stored.get(each.released_to)) for each in released if each.released_to)
    return [(old, new) for old, new in pairs if new is None or new.status is not Status.COMPLETE]


async def hand_back(run: Run) -> bool:
    for old, successor in stranded(run.tree):
        path = run.tree.path_of(old)
        try:
            if (await run.observer.read(old)).instance is None:
                continue
            if successor and not successor.made:
                await _release_successor(run, successor, old)
            await Lifecycle(run, path, old).reclaim()
        except SetpointError as error:
            why = run.engine.redactor.scrub(str(error))
            run.warnings.append(f"{path} could not take back what it gave up for its successor: {why}")
    return True


async def _release_successor(run: Run, successor: ResourceInstance, old: ResourceInstance) -> None:
    life = Lifecycle(run, run.tree.path_of(successor), successor)
    if successor.physical_id is None and successor.unanswered:
        life.record_observation((await run.observer.read(successor)).instance or successor)
    if successor.physical_id:
        await life.release(old.properties, old)
    elif successor.parts:
        await life.delete(absent=True)
