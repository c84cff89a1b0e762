"""The commands that move a host's servers: drain, evacuate and offboard."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import click

from setpoint.cli.options import Callback, format_option, stacked, target_options, timeout_option, yes_option
from setpoint.cli.output import Exit, say, styled
from setpoint.client.target import Target
from setpoint.hosts.spec import EvictionSpec, Policy
from setpoint.model.cloud import Cloud


def _reason(_context: click.Context, _option: click.Parameter, text: str) -> str:
    if len(text) > 255:
        raise click.BadParameter("Nova takes at most 255 characters")
    return text


def seconds_from_minutes(_context: click.Context, _option: click.Parameter, minutes: float) -> float:
    if not (math.isfinite(minutes) and minutes > 0):
        raise click.BadParameter("it must be a number of minutes above zero")
    return 60 * minutes


pace_options = stacked(
    click.option(
        "--parallel",
        type=click.IntRange(1),
        metavar="N",
        default=EvictionSpec.parallel,
        show_default=True,
        help="How many servers leave a host at once. Those of one server group go one by one.",
    ),
    click.option(
        "--move-timeout",
        "move_seconds",
        type=float,
        metavar="MINUTES",
        default=EvictionSpec.move_seconds / 60,
        show_default=True,
        callback=seconds_from_minutes,
        help="Give up on one server after this long, and abort its live migration.",
    ),
)

_shared_options = stacked(
    click.option("--dry-run", is_flag=True, help="Only show where each server can go."),
    click.option("--target", "receiver", metavar="HOST", help="Move every server to this host."),
    click.option(
        "--reason", default="", callback=_reason, help="Why the host is disabled, as Nova shows it."
    ),
    pace_options,
    timeout_option,
    yes_option,
    target_options,
    format_option,
)

_exclusions = stacked(
    click.option(
        "--exclude-server", "servers", metavar="NAME_OR_ID", multiple=True, help="Leave this server."
    ),
    click.option(
        "--exclude-project", "projects", metavar="NAME_OR_ID", multiple=True, help="Leave its servers."
    ),
)


def _policy_option(help: str, *policies: Policy) -> Callable[[Callback], Callback]:
    choices = click.Choice([policy.value for policy in policies])
    return click.option("--policy", type=choices, default="live", show_default=True, help=help)


@click.command()
@click.argument("hosts", metavar="HOST...", nargs=-1, required=True)
@_policy_option(
    "live: live migration, and cold for stopped servers. cold: cold migration. "
    "stop: stop servers where they are, until `hosts enable`.",
    *(Policy.LIVE, Policy.COLD, Policy.STOP),
)
@_exclusions
@_shared_options
def drain(hosts: tuple[str, ...], **options: Any) -> Exit:
    """Disable hosts and move their servers away.

    It shows where each server can go and asks first. A server that cannot move does not hold up the others,
    and makes the exit status 1.

    \b
    Example:
      setpoint hosts drain cmp3 --reason "disk swap" --parallel 4
    """
    return _Emptying("Drain", list(dict.fromkeys(hosts)), **options).run()


@click.command()
@click.argument("host")
@_exclusions
@_shared_options
def evacuate(host: str, **options: Any) -> Exit:
    """Disable a dead host and rebuild its servers on others.

    A host that is up is refused. Make sure that it is powered off: a server that still ran there would
    share its volumes and addresses with its copy.

    \b
    Example:
      setpoint hosts evacuate cmp3
    """
    return _Emptying("Evacuate", [host], policy=Policy.EVACUATE, **options).run()


@click.command()
@click.argument("host")
@_policy_option(
    "live: live migration, and cold for stopped servers. cold: cold migration.", Policy.LIVE, Policy.COLD
)
@_shared_options
def offboard(host: str, **options: Any) -> Exit:
    """Drain a host, and remove it from Nova and Placement.

    While nova-compute runs there it stops after the drain. Stop that service, and run it again.

    \b
    Example:
      setpoint hosts offboard cmp3
    """
    return _Emptying("Offboard", [host], **options).run()


@dataclass
class _Emptying:
    verb: str
    hosts: Sequence[str]
    policy: str
    dry_run: bool
    receiver: str | None
    reason: str
    parallel: int
    move_seconds: float
    timeout: float | None
    yes: bool
    target: Target
    as_json: bool
    servers: Sequence[str] = ()
    projects: Sequence[str] = ()

    def run(self) -> Exit:
        from setpoint.cli.commands.hosts.session import as_admin

        if self.policy == Policy.STOP and self.receiver is not None:
            raise click.UsageError("--policy stop moves nothing, so it cannot be combined with --target.")
        return as_admin(self.target, self._work)

    async def _work(self, cloud: Cloud) -> Exit:
        from setpoint.cli.approval import require_yes
        from setpoint.cli.commands.hosts.forecast_view import print_forecast, show_forecast
        from setpoint.cli.commands.hosts.session import report, running
        from setpoint.hosts import checks, nova
        from setpoint.hosts.forecast import Forecast, forecast

        services, retiring = await nova.admin_services(cloud), self.verb == "Offboard"
        specs = [
            EvictionSpec(
                host,
                Policy(self.policy),
                self.receiver,
                parallel=self.parallel,
                move_seconds=self.move_seconds,
            )
            for host in self.hosts
        ]
        if retiring and self.hosts[0] not in services and await self._half_gone(cloud):
            outlook = Forecast()
        else:
            checks.check_moves(specs, services)
            servers = await checks.server_ids(self.servers, self.hosts, cloud)
            projects = await checks.project_ids(self.projects, cloud)
            specs = [replace(spec, skip_servers=servers, skip_projects=projects) for spec in specs]
            outlook = await forecast(specs, services, cloud)
        show_forecast(self.hosts, outlook, err=self.as_json)
        if retiring:
            removal = "its aggregate memberships, compute service and resource providers are deleted"
            say(styled(f"Once {self.hosts[0]} is empty, {removal}."), err=self.as_json)
        if self.dry_run:
            if self.as_json:
                print_forecast(outlook)
            return Exit.FAILED if any(server.obstacle for server in outlook.servers) else Exit.DONE
        require_yes(f"{self.verb} {', '.join(self.hosts)}?", self.yes)
        with running(self.target, cloud, self.timeout) as runner, runner.holding(self.hosts):
            if retiring:
                outcomes = [await runner.offboard(specs[0], self.reason)]
            else:
                outcomes = await runner.drain_all(specs, self.reason)
        return report(outcomes, self.as_json)

    async def _half_gone(self, cloud: Cloud) -> bool:
        from setpoint.hosts import checks

        with self.target.open_store() as store:
            remembered = store.hosts.of(cloud.login, self.hosts[0]).read()
        return bool(remembered) or await checks.left_behind(self.hosts[0], cloud)
