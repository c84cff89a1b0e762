"""Removes the dropped links that no resource took over, and protects those of retained instances."""

import asyncio
from dataclasses import replace

from setpoint.engine.apply.lifecycle import Lifecycle
from setpoint.engine.apply.run import Run
from setpoint.engine.refresh.links import StoredLinks, holds_of, retention_mark
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.runtime.journal import Writer
from setpoint.engine.state.names import is_within
from setpoint.model.links import HOLDS, as_record
from setpoint.model.records import ResourceInstance, Retained, Status, Verb


async def drop_kept_links(run: Run, top: str = "") -> bool:
    """Once the template is reached, drop the links that updates kept for other resources to take over."""

    async def drop(path: str, instance: ResourceInstance) -> bool:
        links = [each.link for each in holds_of(run.engine, instance) if not each.declared]
        if not links:
            return True
        try:
            await Lifecycle(run, path, instance).unlink(links)
        except Exception as error:
            run.recorder.mark(
                path, instance, Verb.UPDATE, Status.IN_PROGRESS, "Removing a link that it dropped"
            )
            run.fail(path, instance, error)
            return False
        return True

    recorded = [(path, each) for path, each in run.tree.walk(run.tree.root.id) if each.data.get(HOLDS)]
    return all(await asyncio.gather(*(drop(path, each) for path, each in recorded if is_within(path, top))))


def retain_links(engine: EngineContext, journal: Writer, instance: ResourceInstance) -> None:
    """Keep a retained instance's links in the cloud, by telling those who share them not to remove them."""
    tree = engine.tree
    for member in (instance, *tree.inside(instance)):
        for hold in holds_of(engine, member):
            for other, holder in list(StoredLinks(engine, member).others(hold.link) if hold.ours else ()):
                if holder.here:
                    theirs = holds_of(engine, other)
                    record = as_record(
                        replace(each, ours=False) if each.link == hold.link else each for each in theirs
                    )
                    other.data = {**other.data, HOLDS: record}
                    journal.put(other)
                    StoredLinks(engine, other).reindex()
                else:  # Only its own stack's owner may write it.
                    mark = retention_mark(other, hold.link)
                    journal.put(Retained(id=mark, physical_id=mark))
