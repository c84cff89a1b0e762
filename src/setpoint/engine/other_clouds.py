"""Tells whether stacks under another auth URL are in this cloud, by looking for their objects."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.containers import is_container
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance, RootStack

_MOST_READS = 30


async def is_other_cloud(
    roots: Iterable[RootStack], context_for: Callable[[RootStack], EngineContext]
) -> bool:
    """True if these stacks, which share an auth URL, have objects and none of them is in this cloud."""
    samples = _samples(map(context_for, roots))
    errors: list[str] = []
    tried = False
    for size in (1, _MOST_READS - 1):  # The first one nearly always decides.
        chosen = list(islice(samples, size))
        tried |= bool(chosen)
        readable = [(engine, each) for engine, each in chosen if _is_offered(engine, each)]
        observations = await asyncio.gather(*(Observer(engine).read(each) for engine, each in readable))
        if any(observation.instance for observation in observations):
            return False
        for (engine, _), observation in zip(readable, observations, strict=True):
            if observation.error:
                root = engine.tree.root
                errors.append(
                    f"stack {root.name}, last used at {root.auth_url}, is here: {observation.error}"
                )
    if errors:
        raise SetpointError(f"Cannot tell whether {errors[0]}")
    return tried


def _samples(engines: Iterable[EngineContext]) -> Iterator[tuple[EngineContext, ResourceInstance]]:
    """The stacks' objects with ids from the cloud. A name, such as a key pair's, could be in any cloud."""
    for engine in engines:
        for _, instance in engine.tree.walk(engine.tree.root.id):
            kind = engine.catalog.get(instance.kind)
            own = instance.physical_id and not instance.external
            if kind and own and not is_container(kind) and kind.carries_token(instance):
                yield engine, instance


def _is_offered(engine: EngineContext, instance: ResourceInstance) -> bool:
    service = engine.type_of(instance).service
    return not service or engine.cloud.offers(service)
