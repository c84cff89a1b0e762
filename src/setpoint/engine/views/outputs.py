"""A stack's outputs and parameters, from its stored template and instances."""

import asyncio
from dataclasses import dataclass

from setpoint.engine.plan.scope import Scope, root_scope
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import Setting
from setpoint.model.problems import SetpointError
from setpoint.model.values import Json, displayable, reveal


@dataclass(frozen=True)
class Output:
    name: str
    description: str | None
    value: Json = None
    """As in Heat, an output shows even what is secret."""
    error: str | None = None


def _stored_scope(setting: Setting) -> Scope | None:
    revision_id = setting.tree.root.revision_id
    return (
        root_scope(Observer(setting, strict=True), setting.store.revision(revision_id))
        if revision_id
        else None
    )


async def read_outputs(setting: Setting) -> list[Output]:
    if (scope := _stored_scope(setting)) is None:
        return []

    async def read(name: str, description: str | None) -> Output:
        try:
            return Output(name, description, reveal(await scope.observer.settle(lambda: scope.output(name))))
        except SetpointError as error:
            return Output(name, description, error=setting.redactor.scrub(str(error)))

    return list(await asyncio.gather(*(read(*output) for output in scope.definition.outputs.items())))


def read_parameters(setting: Setting) -> dict[str, Json]:
    """Hidden ones are masked."""
    scope = _stored_scope(setting)
    return {name: displayable(value) for name, value in scope.definition.parameters.items()} if scope else {}
