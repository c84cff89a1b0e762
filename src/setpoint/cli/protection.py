"""What `protect` and `unprotect` share."""

from collections.abc import Awaitable, Callable

from setpoint.cli.operations import Dialogue
from setpoint.cli.output import Exit, print_json, protected_names, say, styled
from setpoint.cli.session import with_engine
from setpoint.client.session import Session
from setpoint.client.target import Target
from setpoint.engine.operations.edits import Edit
from setpoint.engine.runtime.context import EngineContext


def set_protection(
    target: Target,
    stack: str,
    path: str,
    prepare: Callable[[EngineContext, str], Awaitable[Edit]],
    as_json: bool,
) -> Exit:
    async def work(session: Session) -> list[str]:
        await Dialogue(session, stack, as_json).wait()
        await session.stacks.edit(stack, lambda engine: prepare(engine, path), lambda _plan: True)
        return session.stacks.protected(stack)

    protected = with_engine(target, work)
    names = ", ".join(protected_names(protected))
    say(styled(f"Protected in stack {stack}: {names or 'nothing'}."), err=as_json)
    if as_json:
        print_json({"stack": stack, "protected": protected})
    return Exit.DONE
