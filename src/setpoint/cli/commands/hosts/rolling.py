"""The command that maintains a fleet, a few hosts at a time."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import click

from setpoint.cli.commands.hosts.options import (
    eviction_of,
    force_option,
    hook_command,
    hook_timeout_option,
    pace_options,
    policy_option,
    reason_option,
    selection_options,
)
from setpoint.cli.options import format_option, limit_option, target_options, yes_option
from setpoint.cli.output import Exit, counted, say, styled
from setpoint.client.target import Target
from setpoint.hosts.spec import EvictionSpec, Policy
from setpoint.model.cloud import Cloud
from setpoint.model.problems import InvalidInput, Problem, SetpointError, first_few

if TYPE_CHECKING:
    from setpoint.hosts.roll.plan import RollPlan
    from setpoint.hosts.roll.status import RollRecord, RollSpec
    from setpoint.hosts.roll.window import Window
    from setpoint.hosts.runner import Runner
    from setpoint.hosts.selection import Selection


def _windows(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> tuple["Window", ...]:
    from setpoint.hosts.roll.window import Window

    return tuple(map(Window.parse, texts))


@click.command()
@selection_options()
@click.option("--run", metavar="HOOK", callback=hook_command, help="The work on a host, once it is empty.")
@click.option(
    "--check", metavar="HOOK", callback=hook_command, help="It must succeed before a host is enabled."
)
@click.option(
    "--skip-if",
    metavar="HOOK",
    callback=hook_command,
    help="Leave out the hosts for which it succeeds. It runs while planning, also in a dry run.",
)
@click.option(
    "--no-reboot", is_flag=True, help="Wait for no reboot: the hook starts none, or ends only after it."
)
@click.option(
    "--max-unavailable",
    type=click.IntRange(1),
    metavar="N",
    help="How many hosts may be out of service, failed ones included. By default it works on one at a time.",
)
@click.option(
    "--max-failures",
    type=click.IntRange(0),
    metavar="N",
    default=0,
    show_default=True,
    help="Begin on no more hosts once more than this many have failed.",
)
@click.option(
    "--window",
    "windows",
    metavar="SPEC",
    multiple=True,
    callback=_windows,
    help="Begin on hosts only then, such as 'Mon-Fri 22:00-06:00 Europe/Berlin'.",
)
@click.option("--dry-run", is_flag=True, help="Only show the batches and the moves.")
@click.option(
    "--pause", is_flag=True, help="Make the running roll stop once its hosts in progress are finished."
)
@click.option("--restart", is_flag=True, help="Forget which hosts an unfinished roll has done.")
@click.option(
    "--take-over", metavar="ID", multiple=True, help="Finish the hosts of another roll, which has ended."
)
@policy_option(Policy.LIVE, Policy.COLD, Policy.STOP)
@force_option
@reason_option
@pace_options
@hook_timeout_option
@limit_option("The limit for each drain, each hook and each wait. The default is 60.")
@yes_option
@target_options
@format_option
def roll(pause: bool, policies: tuple[Policy, ...], **options: Any) -> Exit:
    """Drain each host, run a hook on it, wait for it to reboot, check it and enable it.

    A hook is a shell command that gets the host's name in $SETPOINT_HOST. A host that fails stays disabled.
    After a pause, a failure or a kill, the same command carries on.

    \b
    Example:
      setpoint hosts roll --all --run './upgrade "$SETPOINT_HOST"' --max-unavailable 4
    """
    from setpoint.cli.commands.hosts.session import as_admin

    command = _Roll(eviction_of(options, policies), **options)
    if not (pause or command.run):
        raise click.UsageError("Missing option '--run'.")
    if pause and command.dry_run:
        raise click.UsageError("--pause cannot be combined with --dry-run.")
    return as_admin(command.target, command.pause if pause else command.work)


@dataclass
class _Roll:
    moving: EvictionSpec
    selection: "Selection"
    run: str
    check: str | None
    skip_if: str | None
    max_unavailable: int | None
    max_failures: int
    windows: tuple["Window", ...]
    dry_run: bool
    restart: bool
    no_reboot: bool
    take_over: tuple[str, ...]
    force: bool
    reason: str
    hook_seconds: float
    timeout: float | None
    yes: bool
    target: Target
    as_json: bool

    async def pause(self, cloud: Cloud) -> Exit:
        from setpoint.hosts.roll.status import RollRecord

        with self.target.open_store() as store:
            RollRecord(store.hosts, cloud.login).pause()
        say("The roll will stop once its hosts in progress are finished.", err=self.as_json)
        return Exit.DONE

    async def work(self, cloud: Cloud) -> Exit:
        from contextlib import nullcontext

        from setpoint.cli.approval import require_yes
        from setpoint.cli.commands.hosts.roll_view import print_roll, show_roll
        from setpoint.cli.commands.hosts.session import running
        from setpoint.hosts import nova
        from setpoint.hosts.roll.plan import plan_roll
        from setpoint.hosts.roll.status import RollRecord, RollStatus

        services = await nova.admin_services(cloud)
        hosts, spec = await self.selection.resolve(services, cloud), self._spec(cloud)
        with running(self.target, cloud, self.timeout) as runner:
            record = RollRecord(runner.records, cloud.login, self.run)
            with nullcontext() if self.dry_run else record.holding():
                stored = record.read()
                status = stored.restarted() if stored and self.restart else stored or RollStatus()
                plan = await plan_roll(spec, hosts, services, status, cloud)
                show_roll(plan, spec, cloud.login, err=self.as_json)
                if self.dry_run and self.as_json:
                    print_roll(plan, cloud.login)
                self._check(plan)
                if self.dry_run:
                    return Exit.FAILED if plan.batches.blocked else Exit.DONE
                if count := sum(map(len, plan.batches.batches)):
                    require_yes(f"Roll {counted(count, 'host')}?", self.yes, cloud.login)
                return await self._carry_out(spec, plan, record, runner)

    def _spec(self, cloud: Cloud) -> "RollSpec":
        from setpoint.cli.commands.hosts.session import hook
        from setpoint.hosts.roll.status import RollSpec

        run = hook("run", self.run, self.hook_seconds, self.timeout, self.target, cloud)
        return RollSpec(
            run,
            replace(self.moving, forced=self.force),
            replace(run, kind="check", command=self.check) if self.check else None,
            replace(run, kind="skip-if", command=self.skip_if) if self.skip_if else None,
            self.max_unavailable,
            self.max_failures,
            self.windows,
            self.timeout and 60 * self.timeout,
            self.reason,
            not self.no_reboot,
            self.take_over,
        )

    def _check(self, plan: "RollPlan") -> None:
        if held := {name: id for name, id in plan.taken_over.items() if id not in self.take_over}:
            options = " ".join(f"--take-over {id}" for id in sorted(set(held.values())))
            raise SetpointError(
                f"Nothing was changed, since another roll may be at work on {first_few(list(held))}. "
                f"Let it finish. If it and its hooks have ended, add {options}."
            )
        if plan.unavailable and (self.selection.hosts or len(plan.unavailable) == len(plan.hosts)):
            causes = first_few([f"{name} is {cause}" for name, cause in plan.unavailable.items()])
            raise SetpointError(f"Only a host that is in service can be rolled, and {causes}.")
        if plan.batches.blocked and not self.force:
            names = first_few(list(plan.batches.blocked))
            message = f"Nothing was changed, since these hosts can never be emptied: {names}."
            hint = "Make room, add stop to --policy, or choose other hosts. --force rolls what can be rolled."
            raise InvalidInput(Problem(message, None, hint))

    async def _carry_out(
        self, spec: "RollSpec", plan: "RollPlan", record: "RollRecord", runner: "Runner"
    ) -> Exit:
        from setpoint.cli.commands.hosts.roll_view import report_roll
        from setpoint.cli.interrupts import stopping_in_order
        from setpoint.hosts.roll.controller import Roll

        rolling = Roll(spec, plan, record, runner)
        with stopping_in_order(rolling.pause, "run the same command again"):
            await rolling.run()
        runner.listener.close()
        status = report_roll(rolling, plan, spec, self.as_json)
        if rolling.is_complete and status is Exit.DONE:  # From now on, the same command is a new roll.
            record.write(None)
        elif status is Exit.DONE:
            unfinished = first_few(plan.status.unfinished())
            say(styled(f"The roll stays open for {unfinished}. --restart begins a new one."), err=True)
        return status
