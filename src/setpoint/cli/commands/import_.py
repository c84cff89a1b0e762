import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from setpoint.cli.approval import require_yes
from setpoint.cli.interrupts import ending_at_once
from setpoint.cli.options import format_option, parameter_options, target_options, yes_option
from setpoint.cli.output import Exit, counted, print_json, say, say_warning, styled
from setpoint.client.target import Target
from setpoint.model.problems import first_few

if TYPE_CHECKING:
    from setpoint.engine.operations.importing.release import Release


@click.command("import")
@click.argument("stack")
@click.option("--from-heat", metavar="HEAT_STACK", help="Its name or id in Heat.")
@click.option("--release", is_flag=True, help="Make Heat abandon STACK, which was imported or taken over.")
@click.option(
    "--force", is_flag=True, help="Release it although Heat has changed it, has snapshots of it, or is gone."
)
@parameter_options
@yes_option
@target_options
@format_option
def import_(
    stack: str,
    from_heat: str | None,
    release: bool,
    force: bool,
    parameters: Sequence[str],
    parameter_files: Sequence[str],
    yes: bool,
    target: Target,
    as_json: bool,
) -> Exit:
    """Take over a running stack from Heat.

    The import changes neither the cloud nor Heat. Where Heat does not reveal hidden parameters, give them as
    options or when asked. Once you have checked the plan, --release makes Heat let go of the stack.

    \b
    Example:
      setpoint import web --from-heat web --parameter-file db_password=secret.txt
      setpoint import web --release
    """
    if release and (from_heat or parameters or parameter_files):
        raise click.UsageError("--release is a step of its own. Import the stack first.")
    if release:
        return _release(stack, target, force=force, yes=yes, as_json=as_json)
    if not from_heat or force:
        raise click.UsageError(
            "--force goes with --release." if from_heat else "Give --from-heat or --release."
        )
    from setpoint.cli.plan_view import show_plan
    from setpoint.cli.session import with_engine
    from setpoint.client.inputs import read_parameters
    from setpoint.client.session import Session
    from setpoint.engine.views.plans import login_report, plan_report

    given = read_parameters(parameters, parameter_files, "")

    async def work(session: Session) -> Exit:
        source = await session.stacks.read_from_heat(stack, from_heat)
        source.check_given(given)
        asked = _ask([name for name in source.hidden if name not in given])
        found = await session.stacks.plan_import(stack, source, given | asked)
        show_plan(found.plan, session.login, err=as_json)
        require_yes(f"Take over Heat's stack {source.stack.name}?", yes, session.login)
        await session.stacks.apply_import(found)
        say(f"Imported as stack {stack}. Next, check the plan with your own files.", err=as_json)
        warning = (
            "Heat still has the stack: deleting or updating it there would delete or change these objects."
        )
        say(styled(warning, "yellow", bold=True), err=as_json)
        say(
            f"To remove it from Heat safely: {styled(target.command('import', stack, '--release'))}",
            err=as_json,
        )
        if as_json:
            print_json(plan_report(found.plan) | login_report(session.login))
        return Exit.DONE

    return with_engine(target, work)


def _release(stack: str, target: Target, *, force: bool, yes: bool, as_json: bool) -> Exit:
    import asyncio

    from setpoint.cli.login_view import show_login
    from setpoint.cli.session import with_engine
    from setpoint.client.session import Session

    async def work(session: Session) -> Exit:
        def warnings_of(release: "Release") -> list[str]:
            if not release.ends_trust:
                return list(release.warnings)
            retrust = target.command(
                "admin", "stacks", "retrust", stack, "--project", session.login.project_id
            )
            return [
                *release.warnings,
                "Heat deletes its trust. If the stack has no other, the service refuses its alarms until "
                f"a member of its project runs `{retrust}`.",
            ]

        async def delete_users(release: "Release") -> bool:
            from setpoint.service.takeover.stack_users import delete_stack_users

            return not release.has_guests and await asyncio.to_thread(
                delete_stack_users, target.os_cloud, session.login, session.store, release.stack_users
            )

        def confirm(release: "Release") -> None:
            show_login(session.login, err=as_json)
            for warning in warnings_of(release):
                say_warning(warning)
            if release.stacks:
                names = first_few([each["stack_name"] for each in release.stacks])
                count = counted(len(release.stacks), "stack")
                say(f"Heat will abandon {count}, whose objects stay: {styled(names)}", err=as_json)
            if release.cut_off:
                say(
                    styled("These will stop working until they are replaced:", "yellow", bold=True),
                    err=as_json,
                )
            for path, why in release.cut_off:
                say(styled(f"  {path}: {why}"), err=as_json)
            if release.stacks or release.warnings:
                require_yes(f"Release stack {stack} from Heat?", yes, session.login)

        release = await session.stacks.release(stack, confirm, force=force)
        if release.stack_users and not await delete_users(release):
            delete = target.command("admin", "stacks", "delete", stack, "--project", session.login.project_id)
            later = (
                "when the service next runs"
                if release.is_deleted
                else f"if the service or `{delete}` deletes the stack"
            )
            say(styled(f"Heat's users for the stack stay in its stack domain. They go {later}."), err=True)
        _tell_outcome(release, stack, target, err=as_json)
        if as_json:
            print_json(
                {
                    "abandoned": [each["id"] for each in release.stacks],
                    "cut_off": [{"resource": path, "reason": why} for path, why in release.cut_off],
                    "warnings": warnings_of(release),
                }
            )
        return Exit.DONE

    return with_engine(target, work)


def _tell_outcome(release: "Release", stack: str, target: Target, *, err: bool) -> None:
    if release.heat_keeps:
        warning = (
            f"The records here now count, but Heat has not let go of stack {stack}: "
            "deleting or updating it there would delete or change its objects."
        )
        say(styled(warning, "yellow", bold=True), err=err)
        again = target.command("import", stack, "--release")
        say(f"If Heat is started again, run: {styled(again)}", err=err)
    elif release.is_deleted:
        say(f"Heat has let go of stack {stack}, which was deleted here.", err=err)
    else:
        say(f"Stack {stack} is managed from here alone.", err=err)


def _ask(names: Sequence[str]) -> dict[str, str]:
    """Prompt for hidden parameters. With no terminal they stay missing, and the engine reports them."""
    if sys.stdin is None or not sys.stdin.isatty():
        return {}
    with ending_at_once():
        return {
            name: click.prompt(
                f"Hidden parameter {styled(name)}", default="", show_default=False, hide_input=True, err=True
            )
            for name in names
        }
