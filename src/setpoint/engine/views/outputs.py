"""A stack's outputs and parameters, from its stored template and instances."""

import asyncio
from dataclasses import dataclass

from setpoint.engine.plan.scope import Scope, root_scope
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.model.problems import SetpointError
from setpoint.model.values import Json, displayable, reveal


@dataclass(frozen=True)
class Output:
    name: str
    description: str | None
    value: Json = None
    """The value, unmasked: as in Heat, an output shows even what is secret."""
    error: str | None = None


def _stored_scope(engine: EngineContext) -> Scope | None:
    revision_id = engine.tree.root.revision_id
    return (
        root_scope(Observer(engine, strict=True), engine.store.revision(revision_id)) if revision_id else None
    )


async def read_outputs(engine: EngineContext) -> list[Output]:
    if (scope := _stored_scope(engine)) is None:
        return []

    async def read(name: str, description: str | None) -> Output:
        try:
            return Output(name, description, reveal(await scope.observer.resolve(lambda: scope.output(name))))
        except SetpointError as error:
            return Output(name, description, error=engine.redactor.scrub(str(error)))

    return list(await asyncio.gather(*(read(*output) for output in scope.definition.outputs.items())))


def read_parameters(engine: EngineContext) -> dict[str, Json]:
    """The stack's parameters, with the hidden ones masked."""
    scope = _stored_scope(engine)
    return {name: displayable(value) for name, value in scope.definition.parameters.items()} if scope else {}
