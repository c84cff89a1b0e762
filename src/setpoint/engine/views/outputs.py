"""A stack's outputs, attributes and parameters, from its stored template and instances."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from setpoint.engine.plan.scope import Scope, root_scope
from setpoint.engine.refresh.observer import Observer
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.state.names import join
from setpoint.model.problems import SetpointError
from setpoint.model.values import Json, displayable, has_secret, reveal


@dataclass(frozen=True)
class Output:
    name: str
    description: str | None
    value: Json = None
    """The value, unmasked: as in Heat, an output shows even what is secret."""
    error: str | None = None
    is_secret: bool = False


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
            value = await scope.observer.resolve(lambda: scope.output(name))
            return Output(name, description, reveal(value), is_secret=has_secret(value))
        except SetpointError as error:
            return Output(name, description, error=engine.redactor.scrub(str(error)))

    return list(await asyncio.gather(*(read(*output) for output in scope.definition.outputs.items())))


async def read_attributes(engine: EngineContext) -> dict[str, dict[str, Json]]:
    """By path, each resource's attributes with secrets masked. One that cannot be computed is left out."""
    if (top := _stored_scope(engine)) is None:
        return {}
    found: dict[str, dict[str, Json]] = {}

    async def read(scope: Scope, name: str, attribute: str) -> None:
        with suppress(SetpointError):
            value = await top.observer.resolve(lambda: scope.attribute(name, attribute))
            found[join(scope.path, name)][attribute] = engine.redactor.scrub_data(
                displayable(value), short=False
            )

    async def visit(scope: Scope, name: str) -> None:
        found[join(scope.path, name)] = {}
        with suppress(SetpointError):
            inner = (await top.observer.resolve(lambda: scope.outcome(name))).inner
            kind = scope.definition.resources[name].type
            # Asking for one that is live and secret, such as a console's URL, would issue a credential.
            schemas = kind.attributes.items() if kind else ()
            names = [key for key, schema in schemas if not (schema.live and schema.secret)]
            names += inner.definition.outputs if inner and not kind else ()
            members = (visit(inner, each) for each in inner.definition.resources) if inner else ()
            await asyncio.gather(*(read(scope, name, each) for each in names), *members)

    await asyncio.gather(*(visit(top, name) for name in top.definition.resources))
    return {path: dict(sorted(values.items())) for path, values in found.items()}


def read_parameters(engine: EngineContext) -> dict[str, Json]:
    """The stack's parameters, with the hidden ones masked."""
    scope = _stored_scope(engine)
    return {name: displayable(value) for name, value in scope.definition.parameters.items()} if scope else {}
