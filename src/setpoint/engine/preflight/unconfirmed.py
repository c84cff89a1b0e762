"""Objects that are the stack's although no instance has their ids yet, since their creates got no answer."""

import asyncio

from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext


async def identify_unconfirmed(engine: EngineContext) -> None:
    """Find the objects of unconfirmed creates, and note their ids in a tree that is only read."""
    tree = engine.tree
    unconfirmed = [
        each for _, each in tree.walk(tree.root.id) if each.physical_id is None and each.unanswered
    ]
    observations = await asyncio.gather(*map(Observer(engine).read, unconfirmed))
    for instance, observation in zip(unconfirmed, observations, strict=True):
        if observation.instance:
            tree.set_physical_id(instance, observation.instance.physical_id)


def has_moved_on(engine: EngineContext) -> bool:
    """Whether a running operation has stored more since the tree was read, and so may have made more."""
    root = engine.tree.root
    return any(now.version != root.version for now in engine.store.roots(id=root.id))
