"""The functions that read or protect a stack, and that back up the state."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from setpoint.client import exports
from setpoint.client.session import Session
from setpoint.client.target import Target
from setpoint.engine.operations import protect as protection
from setpoint.engine.operations.edits import Edit
from setpoint.engine.runtime.context import EngineContext
from setpoint.engine.views.history import history_report, template_text
from setpoint.model.drift import Drift
from setpoint.model.problems import SetpointError
from setpoint.python_api.calling import run, target_of
from setpoint.python_api.results import FROM_THE_ENVIRONMENT, Cloud, FileName


def protect(
    stack: str, path: str = "", *, lock_timeout_minutes: float = 0, cloud: Cloud = FROM_THE_ENVIRONMENT
) -> None:
    """Refuse whatever would delete, replace or rebuild the stack, or the path and all below it."""
    _edit(cloud, target_of(cloud, stack, lock_timeout_minutes), partial(protection.protect, path=path))


def unprotect(
    stack: str, path: str = "", *, lock_timeout_minutes: float = 0, cloud: Cloud = FROM_THE_ENVIRONMENT
) -> None:
    """Lift the protection that was given to the stack, or to the path."""
    _edit(cloud, target_of(cloud, stack, lock_timeout_minutes), partial(protection.unprotect, path=path))


def drift(stack: str, *, cloud: Cloud = FROM_THE_ENVIRONMENT) -> list[Drift]:
    """How the cloud differs from what was last applied."""
    target = target_of(cloud, stack)
    found = run(
        cloud,
        target,
        lambda session: session.stacks.drift(stack, target.ignored_drift),
    )
    return [each for each in found if each.status != "unchecked"]


def history(stack: str, *, cloud: Cloud = FROM_THE_ENVIRONMENT) -> list[dict[str, Any]]:
    """Who has done what to the stack, newest first, as the command's JSON has it."""

    async def work(session: Session) -> list[dict[str, Any]]:
        return history_report(session.store, session.stacks.require(stack))

    return run(cloud, target_of(cloud, stack), work)


def stored_template(stack: str, *, revision: int | None = None, cloud: Cloud = FROM_THE_ENVIRONMENT) -> str:
    """The text of the stack's template, or of an earlier revision's."""

    async def work(session: Session) -> str:
        return template_text(session.stacks.stored_bundle(stack, revision))

    return run(cloud, target_of(cloud, stack), work)


def export_state(file: FileName, *, cloud: Cloud = FROM_THE_ENVIRONMENT) -> None:
    """Write the whole state to a file, encrypted with its key."""
    exports.export_state(target_of(cloud), Path(file))


def import_state(
    file: FileName, *, key_file: FileName | None = None, cloud: Cloud = FROM_THE_ENVIRONMENT
) -> None:
    """Fill an empty state from an export."""
    exports.import_state(target_of(cloud), Path(file), None if key_file is None else Path(key_file))


def outputs(stack: str, *, cloud: Cloud = FROM_THE_ENVIRONMENT) -> dict[str, Any]:
    """The value of each output. One that cannot be computed is an error."""
    found = run(cloud, target_of(cloud, stack), lambda session: session.stacks.outputs(stack))
    if errors := [f"Output {output.name}: {output.error}" for output in found if output.error]:
        raise SetpointError("; ".join(errors))
    return {output.name: output.value for output in found}


def _edit(cloud: Cloud, target: Target, prepare: Callable[[EngineContext], Awaitable[Edit]]) -> None:
    run(cloud, target, lambda session: session.stacks.edit(target.stack or "", prepare, lambda _plan: True))
