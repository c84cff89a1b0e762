"""Objects that are the stack's although no instance has their ids yet, since their creates got no answer."""

import asyncio

from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import Setting


async def identify_unconfirmed(setting: Setting) -> None:
    """Give each such instance its id, in a tree that is only read, so that it counts as the stack's."""
    tree = setting.tree
    unconfirmed = [
        each for _, each in tree.walk(tree.root.id) if each.physical_id is None and each.unanswered
    ]
    sightings = await asyncio.gather(*map(Observer(setting).read, unconfirmed))
    for instance, sighting in zip(unconfirmed, sightings, strict=True):
        if sighting.instance:
            tree.set_physical_id(instance, sighting.instance.physical_id)


def has_moved_on(setting: Setting) -> bool:
    """Whether a running operation has stored more since the tree was read, and so may have made more."""
    root = setting.tree.root
    return any(now.version != root.version for now in setting.store.roots(id=root.id))
