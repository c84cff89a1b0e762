from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from setpoint.cli.options import check_stack_or_all, format_option, stack_or_all, target_options
from setpoint.cli.output import Exit, counted, print_json, say, say_error, styled
from setpoint.client.target import Target
from setpoint.model.drift import Drift
from setpoint.model.values import Json

if TYPE_CHECKING:
    from setpoint.client.session import Session


@click.command()
@stack_or_all
@target_options
@format_option
def drift(
    stack: str | None, all_stacks: bool, parallelism: int | None, target: Target, as_json: bool
) -> Exit:
    """Compare the cloud with what was last applied.

    It changes nothing. The exit status is 3 if anything has drifted, and 1 if anything cannot be read.

    \b
    Example:
      setpoint drift web
    """
    check_stack_or_all(stack, all_stacks, parallelism)
    if stack is not None:
        target.begin_login()
    import asyncio

    from setpoint.cli.session import with_engine
    from setpoint.client.all_stacks import PARALLELISM, first_target, require_stacks_file

    async def work(first: "Session") -> dict[str, tuple[list[Drift], str]]:
        slots = asyncio.Semaphore(parallelism or PARALLELISM)

        async def read(name: str) -> tuple[list[Drift], str]:
            session = first if name == stack else await first.of_stack(name)
            async with slots:
                return await session.stacks.drift(name, session.target.ignored_drift), _update_command(
                    session, name
                )

        names = [stack] if stack is not None else []
        for name in require_stacks_file(target).stacks if all_stacks else ():
            if (await first.of_stack(name)).stacks.exists(name):
                names.append(name)
            else:
                say(f"Stack {name} does not exist.", err=True)
        return dict(zip(names, await asyncio.gather(*map(read, names)), strict=True))

    found = with_engine(first_target(target) if all_stacks else target, work)
    if as_json:
        reports = {name: _report(name, each) for name, (each, _) in found.items()}
        print_json(reports if stack is None else reports[stack])
    for name, (each, update) in () if as_json else found.items():
        _describe(name, each, update)
    statuses = [one.status for each, _ in found.values() for one in each]
    if unreadable := statuses.count("unreadable"):
        say_error(f"{counted(unreadable, 'resource')} cannot be read.")
        return Exit.FAILED
    return Exit.DRIFT if set(statuses) - {"unchecked"} else Exit.DONE


def _update_command(session: "Session", name: str) -> str:
    """The `up` that applies the stack's template again. After an edit, the stored one would be refused."""
    from setpoint.engine.plan.edited import conflicting_edit

    root = session.stacks.require(name)
    is_usable = root.revision_id and not conflicting_edit(root, root.revision_id)
    return session.target.command("up", name, *(["--existing"] if is_usable else ["-t", "FILE"]))


def _report(name: str, found: Sequence[Drift]) -> dict[str, Json]:
    return {
        "stack": name,
        "drift": [asdict(each) for each in found if each.status != "unchecked"],
        "unchecked": [
            {"resource": each.resource, "reason": each.reason} for each in found if each.status == "unchecked"
        ],
    }


def _describe(name: str, found: Sequence[Drift], update: str) -> None:
    from setpoint.cli.drift_view import drift_lines
    from setpoint.cli.wrapping import fitted

    drifted = [each for each in found if each.status not in ("unreadable", "unchecked")]
    lines = list(drift_lines(found))
    if drifted:
        lines += [
            "",
            styled(
                f"Drift in {counted(len(drifted), 'resource')} of stack {name} (applied -> found).", bold=True
            ),
        ]
    elif all(each.status == "unchecked" for each in found):
        lines.append(
            f"No drift: stack {name} is as it was applied{', as far as it was checked' if found else ''}."
        )
    say("\n".join(fitted(lines)))
    converging = [each for each in drifted if each.repair == "converge"]
    if converging:
        loss = (
            styled(" (this LOSES DATA)", "red", bold=True) if any(each.loses for each in converging) else ""
        )
        whole = all(each.repair in ("converge", "up") for each in drifted)
        say(f"To undo {'it' if whole else 'what needs no --replace'}{loss}: {styled(update)} --converge")
    elif any(each.repair == "up" for each in drifted):
        say(f"To make again what was deleted: {styled(update)}")
