"""The commands that move a host's servers: drain, evacuate and offboard."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import click

from setpoint.cli.commands.hosts.options import (
    eviction_of,
    exclusion_options,
    force_option,
    hook_command,
    hook_timeout_option,
    pace_options,
    policy_option,
    reason_option,
    selection_options,
)
from setpoint.cli.options import format_option, stacked, target_options, timeout_option, yes_option
from setpoint.cli.output import Exit, say, styled
from setpoint.client.target import Target
from setpoint.hosts.spec import EvictionSpec, Maintenance, Policy
from setpoint.model.cloud import Cloud
from setpoint.model.problems import InvalidInput, first_few

if TYPE_CHECKING:
    from setpoint.hosts.capacity.forecast import Forecast
    from setpoint.hosts.nova import Record
    from setpoint.hosts.runner import Outcome, Runner
    from setpoint.hosts.selection import Selection

_shared_options = stacked(
    click.option("--dry-run", is_flag=True, help="Only show where each server is to go."),
    click.option("--target", "receiver", metavar="HOST", help="Move every server to this host."),
    reason_option,
    pace_options,
    timeout_option,
    yes_option,
    target_options,
    format_option,
)


@click.command()
@selection_options()
@policy_option(Policy.LIVE, Policy.COLD, Policy.STOP)
@exclusion_options
@force_option
@_shared_options
def drain(policies: tuple[Policy, ...], **options: Any) -> Exit:
    """Disable hosts and move their servers away.

    It shows where each server is to go and asks first. It refuses if the other hosts lack room. A server
    that cannot move does not hold up the others, and makes the exit status 1.

    \b
    Example:
      setpoint hosts drain cmp3 --reason "disk swap" --policy live,cold
    """
    return _Emptying("Drain", eviction_of(options, policies), **options).run()


@click.command()
@selection_options()
@click.option(
    "--fence",
    metavar="HOOK",
    callback=hook_command,
    help="A shell command that powers off $SETPOINT_HOST, and exits with 0 only once it is off.",
)
@hook_timeout_option
@exclusion_options
@click.option(
    "--force", is_flag=True, help="A lack of room never holds up an evacuation, with or without this."
)
@_shared_options
def evacuate(**options: Any) -> Exit:
    """Disable dead hosts and rebuild their servers on others.

    The host must be off: a server that still ran there would share its volumes and addresses with its copy.
    Without --fence, you confirm that it is off, and it is refused if one of its daemons still reports.
    Of an aggregate or a zone, only hosts that are down are taken.

    \b
    Example:
      setpoint hosts evacuate cmp3 --fence './power-off "$SETPOINT_HOST"'
    """
    moving = eviction_of(options, (Policy.EVACUATE,))
    return _Emptying("Evacuate", replace(moving, attempts=1) if options["fence"] else moving, **options).run()


@click.command()
@selection_options()
@policy_option(Policy.LIVE, Policy.COLD)
@force_option
@_shared_options
def offboard(policies: tuple[Policy, ...], **options: Any) -> Exit:
    """Drain hosts, and remove them from Nova and Placement.

    While nova-compute runs there it stops after the drain. Stop that service, and run it again.

    \b
    Example:
      setpoint hosts offboard cmp3
    """
    return _Emptying("Offboard", eviction_of(options, policies), **options).run()


@dataclass
class _Emptying:
    verb: str
    moving: EvictionSpec
    selection: "Selection"
    force: bool
    dry_run: bool
    receiver: str | None
    reason: str
    timeout: float | None
    yes: bool
    target: Target
    as_json: bool
    servers: Sequence[str] = ()
    projects: Sequence[str] = ()
    fence: str | None = None
    hook_seconds: float = 0

    def run(self) -> Exit:
        from setpoint.cli.commands.hosts.session import as_admin

        if self.moving.policy is Policy.STOP and self.receiver is not None:
            raise click.UsageError("--policy stop moves nothing, so it cannot be combined with --target.")
        return as_admin(self.target, self._work)

    async def _work(self, cloud: Cloud) -> Exit:
        from setpoint.cli.approval import require_yes
        from setpoint.cli.commands.hosts.forecast_view import print_forecast
        from setpoint.cli.commands.hosts.session import report, running
        from setpoint.hosts import checks, nova

        services = await nova.admin_services(cloud)
        hosts = await self._hosts(services, cloud)
        moving = replace(
            self.moving,
            target=self.receiver,
            forced=self.force,
            skip_servers=await checks.server_ids(self.servers, hosts, cloud),
            skip_projects=await checks.project_ids(self.projects, cloud),
        )
        specs = [replace(moving, host=host) for host in hosts]
        if present := [spec for spec in specs if spec.host in services]:
            checks.check_moves(present, services, fenced=bool(self.fence))
        outlook = await self._forecast(specs, cloud)
        self._show(hosts, outlook, services, cloud)
        if self.dry_run:
            if self.as_json:
                print_forecast(outlook, cloud.login)
            return Exit.FAILED if outlook.obstructed or (outlook.refusals and not self.force) else Exit.DONE
        checks.require_room(outlook.refusals, forced=self.force)
        unfenced = self.verb == "Evacuate" and not self.fence
        verb = "Have you powered off, and do you want to evacuate," if unfenced else self.verb
        require_yes(f"{verb} {first_few(hosts)}?", self.yes, cloud.login)
        if not self.yes:  # The question may have been open for long.
            checks.require_room((await self._forecast(specs, cloud)).refusals, forced=self.force)
        with running(self.target, cloud, self.timeout) as runner, runner.holding(hosts):
            outcomes = await self._carry_out(outlook.planned(specs), runner)
        return report(outcomes, self.as_json)

    async def _hosts(self, services: Mapping[str, "Record"], cloud: Cloud) -> list[str]:
        from setpoint.hosts import checks, disabling

        selection = self.selection
        if self.verb == "Offboard" and selection.hosts:  # A host may have lost its service already.
            for name in dict.fromkeys(selection.hosts):
                with self.target.open_store() as store:
                    remembered = name not in services and store.hosts.of(cloud.login, name).read()
                if name in services or not (remembered or await checks.left_behind(name, cloud)):
                    await replace(selection, hosts=(name,)).resolve(services, cloud)
            return list(dict.fromkeys(selection.hosts))
        hosts = await selection.resolve(services, cloud)
        if self.verb != "Evacuate" or selection.hosts:
            return hosts
        hosts = [name for name in hosts if not disabling.by_roll(services[name])]
        if not (down := [name for name in hosts if services[name]["state"] != "up"]):
            raise InvalidInput("None of these hosts is down, other than for a roll.")
        return down

    async def _forecast(self, specs: Sequence[EvictionSpec], cloud: Cloud) -> "Forecast":
        from setpoint.hosts.capacity.forecast import forecast

        outlook = await forecast(specs, cloud)
        return replace(outlook, refusals=[]) if self.verb == "Evacuate" else outlook

    def _show(
        self, hosts: Sequence[str], outlook: "Forecast", services: Mapping[str, "Record"], cloud: Cloud
    ) -> None:
        from setpoint.cli.commands.hosts.forecast_view import show_forecast
        from setpoint.cli.login_view import show_login
        from setpoint.hosts import disabling

        show_login(cloud.login, err=self.as_json)
        show_forecast(hosts, outlook, err=self.as_json, refusals=self.dry_run or self.force)
        if self.verb == "Offboard":
            removal = "its aggregate memberships, compute service and resource providers are deleted"
            say(styled(f"Once {'a host' if hosts[1:] else hosts[0]} is empty, {removal}."), err=self.as_json)
        if rolled := [name for name in hosts if name in services and disabling.by_roll(services[name])]:
            say(
                styled(f"A roll has disabled, and may be working on: {first_few(rolled)}.", "yellow"),
                err=self.as_json,
            )
        if self.fence and (alive := [name for name in hosts if services[name]["state"] == "up"]):
            say(
                styled(f"Still up, and to be powered off: {first_few(alive)}.", "red", bold=True),
                err=self.as_json,
            )

    async def _carry_out(self, specs: Sequence[EvictionSpec], runner: "Runner") -> list["Outcome"]:
        from setpoint.cli.commands.hosts.session import hook
        from setpoint.hosts.fencing import fence_all

        if self.verb != "Evacuate":
            why = Maintenance.TERMINATION if self.verb == "Offboard" else Maintenance.MANUAL
            return await runner.empty_all(specs, self.reason, why)
        fence = None
        if self.fence:
            fence = hook("fence", self.fence, self.hook_seconds, self.timeout, self.target, runner.cloud)
        unfenced = await fence_all(fence, [spec.host for spec in specs], runner)
        fenced = [spec for spec in specs if spec.host not in {each.host for each in unfenced}]
        return unfenced + await runner.empty_all(fenced, self.reason)
