from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from setpoint.cli.approval import require_yes
from setpoint.cli.options import format_option, yes_option
from setpoint.cli.output import Exit, print_json, say, styled
from setpoint.cli.serving import service_options, with_context
from setpoint.model.problems import SetpointError

if TYPE_CHECKING:
    from setpoint.model.records import RootStack
    from setpoint.service.context import ServiceContext
    from setpoint.service.settings import Settings

_project_option = click.option("--project", metavar="ID", help="The project in which to look for a name.")


@click.group()
def stacks() -> None:
    """List and repair the stacks of any project. STACK is an id, or a name that only one stack has.

    \b
    Example:
      setpoint admin stacks list --config /etc/setpoint/setpoint.toml
    """


@stacks.command("list")
@click.option("--project", "projects", metavar="ID", multiple=True, help="Only this project's stacks.")
@click.option("--changed", is_flag=True, help="Only those to release if Heat is started again.")
@service_options
@format_option
def list_(projects: tuple[str, ...], changed: bool, settings: "Settings", as_json: bool) -> None:
    """List every project's stacks, whether their trusts work, and which have changed since a takeover.

    \b
    Example:
      setpoint admin stacks list --changed
    """

    async def work(context: "ServiceContext") -> None:
        from setpoint.cli.tables import show_table
        from setpoint.service.administration import standings

        found = [asdict(each) for each in standings(context, projects) if not changed or each.needs_release]
        if as_json:
            print_json(found)
        elif found:
            show_table(
                ("ID", "NAME", "PROJECT", "STATUS", "TRUST", "TAKEOVER"),
                (list(each.values()) for each in found),
            )
        else:
            say("There are no such stacks.", err=True)

    with_context(settings, work)


@stacks.command()
@click.argument("stack")
@_project_option
@yes_option
@service_options
def delete(stack: str, project: str | None, yes: bool, settings: "Settings") -> Exit:
    """Delete a stack and all that it made, even if its user or project is gone.

    It shows the plan and asks first. Without a trust that works, --os-cloud must be an administrator's.

    \b
    Example:
      setpoint admin stacks delete 3f2c0b6e-5d0c-4c1b-8f55-0d1e7a1c2b3d --os-cloud admin
    """

    async def work(context: "ServiceContext") -> Exit:
        from setpoint.cli.operations import describe_proposal, require_approval
        from setpoint.cli.progress import Progress
        from setpoint.engine.preflight.requests import Request
        from setpoint.service.administration import acting_on, find_root, stacks_for
        from setpoint.service.trusts import revoke_released

        root = find_root(context, stack, project)
        async with acting_on(context, root.project_id, context.store.operations.trust(root.id)) as cloud:
            engine = stacks_for(context, cloud)
            await engine.wait_until_idle(root.long_name)
            describe_proposal(
                proposal := await engine.plan(Request(root.long_name, None)), cloud.login, err=False
            )
            if proposal.plan.blockers:
                raise SetpointError("The plan is blocked, so nothing was changed.")
            require_approval([proposal.plan], f"Destroy {_named(root)}", yes, None)
            engine.listener = Progress(root.name, err=False)
            result = await engine.apply(proposal)
        if not result.succeeded:
            failures = "".join(f" {path}: {reason}" for path, reason in result.failures.items())
            raise SetpointError(f"Stack {root.name} is {result.state}.{failures or f' {result.reason}'}")
        revoke_released(context, root.id, only_heats=True)
        say(f"Deleted {styled(_named(root))}.")
        return Exit.DONE

    return with_context(settings, work)


@stacks.command()
@click.argument("stack")
@_project_option
@yes_option
@service_options
def forget(stack: str, project: str | None, yes: bool, settings: "Settings") -> None:
    """Drop a stack from the state, and leave all of its objects in the cloud.

    One that was taken over counts as Heat's again, so the next takeover reads it anew.

    \b
    Example:
      setpoint admin stacks forget 3f2c0b6e-5d0c-4c1b-8f55-0d1e7a1c2b3d
    """

    async def work(context: "ServiceContext") -> None:
        from setpoint.service.administration import find_deleted, find_root, records_of

        if deleted := find_deleted(context, stack, project):
            require_yes(f"Forget that stack {stack} was taken over, and deleted?", yes)
            context.store.site.forget(deleted.id)
            return say(f"Forgot stack {styled(stack)}.")
        root = find_root(context, stack, project)
        require_yes(f"Forget {_named(root)}? Its objects stay, and belong to no stack here.", yes)
        async with records_of(context, root) as engine:
            await engine.forget_stack(root.long_name)
        return say(f"Forgot {styled(_named(root))}. Its objects stay in the cloud.")

    with_context(settings, work)


@stacks.command()
@click.argument("stack")
@_project_option
@yes_option
@service_options
def retrust(stack: str, project: str | None, yes: bool, settings: "Settings") -> None:
    """Have a stack act as the user of --os-cloud from now on, such as when its alarms scale it.

    That user must be a member of the stack's project. The role `admin` is not passed on.

    \b
    Example:
      setpoint admin stacks retrust 3f2c0b6e-5d0c-4c1b-8f55-0d1e7a1c2b3d --os-cloud automation
    """

    async def work(context: "ServiceContext") -> None:
        from setpoint.service.administration import find_root, new_trust, records_of

        root, user = find_root(context, stack, project), context.tenants.own.user_name
        require_yes(f"Have {_named(root)} act as {user}?", yes)
        trust = new_trust(context, root)
        async with records_of(context, root) as engine:
            try:
                await engine.replace_trust(root.long_name, trust)
            except SetpointError:
                context.tenants.withdraw(trust)
                raise
        say(styled(f"From now on, {_named(root)} acts as {user}."))

    with_context(settings, work)


def _named(root: "RootStack") -> str:
    return f"stack {root.name} of project {root.project_name or root.project_id}"
