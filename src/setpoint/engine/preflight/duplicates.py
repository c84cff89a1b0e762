"""Objects made by requests that landed after they had been given up for lost."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from setpoint.engine.refresh.observer import Observer
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.capabilities import HealthChecks
from setpoint.model.plans import Action, Change
from setpoint.model.problems import SetpointError
from setpoint.model.records import ResourceInstance, UnconfirmedCreate

_REASON = "a duplicate, made by a request that was thought lost"


@dataclass(frozen=True)
class Duplicate:
    path: str
    instance: ResourceInstance

    @property
    def change(self) -> Change:
        reason = f"{self.instance.physical_id} is {_REASON}"
        return Change(self.path, Action.DELETE, reason, self.instance.type_name, digest="twin")


async def find_duplicates(
    engine: EngineContext, on_settled: Callable[[UnconfirmedCreate], None] = lambda _: None
) -> tuple[list[Duplicate], list[str]]:
    """The duplicates that can be deleted, and a warning for each that must stay or could not be sought.

    `on_settled` is given each create that has no duplicate, and can no longer get one.
    """
    tree = engine.tree
    duplicates: list[Duplicate] = []
    warnings: list[str] = []
    if not tree.unconfirmed_creates:
        return duplicates, warnings
    instances = [instance for _, instance in tree.walk(tree.root.id)]
    parts = {part for instance in instances for part in instance.parts.values()}
    # What is found for one of these is the instance's own object, which it will adopt.
    unresolved = {instance.id for instance in instances if instance.unanswered}

    async def search(unconfirmed: UnconfirmedCreate) -> None:
        is_settled = has_expired = unconfirmed.expires_at < time.time()
        try:
            resource_type = engine.type_of(unconfirmed.instance)
            found = await resource_type.find(ReadingContext(engine, unconfirmed.instance))
        except SetpointError as error:
            warnings.append(
                f"{unconfirmed.path}: could not look for a duplicate: {engine.redactor.scrub(str(error))}"
            )
            return
        for physical_id in found:
            if (
                physical_id in parts
                or tree.holders(physical_id)
                or engine.store.was_retained(physical_id)
                or engine.store.holders(physical_id, tree.root)
            ):
                continue
            is_settled = False
            duplicate = (
                await Observer(engine).read(replace(unconfirmed.instance, physical_id=physical_id))
            ).instance
            if duplicate and HealthChecks.of(resource_type).in_use(duplicate):
                warnings.append(
                    f"{unconfirmed.path}: {physical_id} is {_REASON}. It is in use, so it is left alone."
                )
            elif duplicate and has_expired and resource_type.loses_data(replace(duplicate, made=True)):
                warnings.append(
                    f"{unconfirmed.path}: {physical_id} is {_REASON}. "
                    "It may hold data by now, so delete it yourself."
                )
            elif duplicate:
                duplicates.append(Duplicate(unconfirmed.path, duplicate))
        if is_settled:
            on_settled(unconfirmed)

    await asyncio.gather(
        *(
            search(unconfirmed)
            for unconfirmed in tree.unconfirmed_creates.values()
            if unconfirmed.instance.id not in unresolved
        )
    )
    return sorted(duplicates, key=lambda duplicate: duplicate.path), warnings
