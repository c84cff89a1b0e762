"""Objects made by requests that landed after they had been given up for lost."""

import asyncio
from dataclasses import dataclass, replace

from setpoint.engine.refresh.observer import Observer
from setpoint.engine.refresh.reading import ReadingContext
from setpoint.engine.runtime.context import Setting
from setpoint.model.capabilities import HealthChecks
from setpoint.model.plans import Action, Change
from setpoint.model.problems import SetpointError
from setpoint.model.records import Doubt, Instance

_REASON = "a duplicate, made by a request that was thought lost"


@dataclass(frozen=True)
class Twin:
    path: str
    instance: Instance

    @property
    def change(self) -> Change:
        reason = f"{self.instance.physical_id} is {_REASON}"
        return Change(self.path, Action.DELETE, reason, self.instance.type_name, digest="twin")


async def find_twins(setting: Setting) -> tuple[list[Twin], list[str]]:
    """Those that can be deleted, and a warning for each that is in use or could not be looked for."""
    tree = setting.tree
    twins: list[Twin] = []
    warnings: list[str] = []
    if not tree.doubts:
        return twins, warnings
    instances = [instance for _, instance in tree.walk(tree.root.id)]
    parts = {part for instance in instances for part in instance.parts.values()}
    # What is found for one of these is the instance's own object, which it will adopt.
    unresolved = {instance.id for instance in instances if instance.unanswered}

    async def search(doubt: Doubt) -> None:
        try:
            resource_type = setting.type_of(doubt.instance)
            found = await resource_type.find(ReadingContext(setting, doubt.instance))
        except SetpointError as error:
            warnings.append(
                f"{doubt.path}: could not look for a duplicate: {setting.redactor.scrub(str(error))}"
            )
            return
        for physical_id in found:
            if (
                physical_id in parts
                or tree.holders(physical_id)
                or setting.store.was_retained(physical_id)
                or setting.store.holders(physical_id, tree.root)
            ):
                continue
            twin = (await Observer(setting).read(replace(doubt.instance, physical_id=physical_id))).instance
            if twin and HealthChecks.of(resource_type).in_use(twin):
                warnings.append(
                    f"{doubt.path}: {physical_id} is {_REASON}. It is in use, so it is left alone."
                )
            elif twin:
                twins.append(Twin(doubt.path, twin))

    await asyncio.gather(
        *(search(doubt) for doubt in tree.doubts.values() if doubt.instance.id not in unresolved)
    )
    return sorted(twins, key=lambda twin: twin.path), warnings
