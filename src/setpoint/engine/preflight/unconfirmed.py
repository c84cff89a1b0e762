"""Objects that are the stack's although the state lacks their ids or values, as their creates did not end."""

import asyncio

from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.containers import is_container
from setpoint.model.records import ResourceInstance


def is_unread(engine: EngineContext, instance: ResourceInstance) -> bool:
    """Whether its create was sent, and the object has not been read since."""
    sent = bool(instance.physical_id or instance.unanswered)
    return sent and not (instance.made or instance.observed or is_container(engine.type_of(instance)))


async def identify_unconfirmed(engine: EngineContext) -> None:
    """Read the objects of unfinished creates, and note what is found in a tree that is only read."""
    tree = engine.tree
    unconfirmed = [each for _, each in tree.walk(tree.root.id) if is_unread(engine, each)]
    observations = await asyncio.gather(*map(Observer(engine).read, unconfirmed))
    for instance, observation in zip(unconfirmed, observations, strict=True):
        if observation.instance:
            tree.set_physical_id(instance, observation.instance.physical_id)
            instance.observed = observation.instance.observed


def has_changed_since_read(engine: EngineContext) -> bool:
    """Whether a running operation has stored more since the tree was read, and so may have made more."""
    root = engine.tree.root
    return any(now.version != root.version for now in engine.store.roots(id=root.id))
