"""Tells a cloud's other address from another cloud whose project has the same id, by the stacks' objects."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import Setting
from setpoint.engine.state.containers import is_container
from setpoint.model.problems import SetpointError
from setpoint.model.records import Instance, RootStack

_MOST_READS = 30


async def is_other_cloud(roots: Iterable[RootStack], look_at: Callable[[RootStack], Setting]) -> bool:
    """True if these stacks, which share an auth URL, have objects and none of them is in this cloud."""
    samples = _samples(map(look_at, roots))
    errors: list[str] = []
    tried = False
    for size in (1, _MOST_READS - 1):  # The first one nearly always settles it.
        chosen = list(islice(samples, size))
        tried |= bool(chosen)
        readable = [(setting, each) for setting, each in chosen if _is_offered(setting, each)]
        sightings = await asyncio.gather(*(Observer(setting).read(each) for setting, each in readable))
        if any(sighting.instance for sighting in sightings):
            return False
        for (setting, _), sighting in zip(readable, sightings, strict=True):
            if sighting.error:
                root = setting.tree.root
                errors.append(f"stack {root.name}, last used at {root.auth_url}, is here: {sighting.error}")
    if errors:
        raise SetpointError(f"Cannot tell whether {errors[0]}")
    return tried


def _samples(settings: Iterable[Setting]) -> Iterator[tuple[Setting, Instance]]:
    """What the stacks made and the cloud gave an id. A name, such as a key pair's, could be in any cloud."""
    for setting in settings:
        for _, instance in setting.tree.walk(setting.tree.root.id):
            kind = setting.catalog.get(instance.kind)
            own = instance.physical_id and not instance.external
            if kind and own and not is_container(kind) and kind.carries_token(instance):
                yield setting, instance


def _is_offered(setting: Setting, instance: Instance) -> bool:
    service = setting.type_of(instance).service
    return not service or setting.cloud.offers(service)
