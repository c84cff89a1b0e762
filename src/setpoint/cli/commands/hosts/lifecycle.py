"""The commands that put a host to use: enable and onboard."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from setpoint.cli.commands.hosts.options import selection_options
from setpoint.cli.login_view import show_login
from setpoint.cli.options import (
    format_option,
    refuse_beside,
    stacked,
    target_options,
    timeout_option,
    yes_option,
)
from setpoint.cli.output import Exit, say, styled
from setpoint.client.target import Target
from setpoint.hosts.spec import TEST_AGGREGATE, HostSpec, SmokeTest
from setpoint.model.cloud import Cloud
from setpoint.model.problems import InvalidInput, first_few

if TYPE_CHECKING:
    from setpoint.hosts.selection import Selection

smoke_options = stacked(
    click.option(
        "--image", metavar="NAME_OR_ID", help=f"For the smoke test. The default is {SmokeTest.image}."
    ),
    click.option(
        "--flavor", metavar="NAME_OR_ID", help="For the smoke test. The default is the smallest that fits."
    ),
    click.option("--network", metavar="NAME_OR_ID", help="For the smoke test. The default is none."),
)


@click.command()
@selection_options()
@click.option(
    "--force",
    is_flag=True,
    help="Also enable a host that someone else disabled, or that a roll is at work on.",
)
@timeout_option
@yes_option
@target_options
@format_option
def enable(
    selection: "Selection", force: bool, timeout: float | None, yes: bool, target: Target, as_json: bool
) -> Exit:
    """End the maintenance of hosts.

    It clears forced_down, waits for each host to be up, enables it, and starts what a drain stopped.

    \b
    Example:
      setpoint hosts enable cmp3
    """
    import asyncio

    from setpoint.cli.approval import require_yes
    from setpoint.cli.commands.hosts.session import as_admin, report, running
    from setpoint.hosts import disabling, nova
    from setpoint.hosts.runner import Outcome

    async def work(cloud: Cloud) -> Exit:
        services, hosts, outcomes = await nova.admin_services(cloud), [], []
        show_login(cloud.login, err=as_json)
        for host in await selection.resolve(services, cloud):
            if disabling.needs_force(service := services[host]) and not force:
                outcomes.append(Outcome(host, False, disabling.stays_disabled(service)))
                continue
            hosts.append(host)
            reason = f" ({service['disabled_reason']})" if service["disabled_reason"] else ""
            state = "forced down" if service["forced_down"] else service["state"]
            say(
                styled(f"{host} is {service['status']}{reason} and {state}. It will take new servers."),
                err=as_json,
            )
        if hosts:
            require_yes(f"Enable {first_few(hosts)}?", yes, cloud.login)
            with running(target, cloud, timeout) as runner, runner.holding(hosts):
                outcomes += await asyncio.gather(*(runner.enable(host, forced=force) for host in hosts))
        return report(outcomes, as_json)

    return as_admin(target, work)


@click.command()
@selection_options(by_group=False)
@click.option("--zone", metavar="AGGREGATE", help="The zone's aggregate, which it joins before the test.")
@click.option(
    "--aggregate", "aggregates", metavar="NAME", multiple=True, help="Its complete membership afterwards."
)
@click.option("--trait", "traits", metavar="CUSTOM_NAME", multiple=True, help="Its complete custom traits.")
@click.option("--skip-tests", is_flag=True, help="Leave out the smoke test.")
@smoke_options
@timeout_option
@yes_option
@target_options
@format_option
def onboard(
    selection: "Selection", timeout: float | None, yes: bool, target: Target, as_json: bool, **wishes: Any
) -> Exit:
    """Test new hosts, each with a server of its own, and put them to use.

    Without --aggregate or --trait, those are left as they are. A host that holds servers is not tested.

    \b
    Example:
      setpoint hosts onboard cmp3 --zone az1 --aggregate fast --trait CUSTOM_NVME
    """
    from setpoint.cli.approval import require_yes
    from setpoint.cli.commands.hosts.session import as_admin, report, running
    from setpoint.hosts import checks, disabling, nova

    wanted = _spec(**wishes)

    async def work(cloud: Cloud) -> Exit:
        services = await nova.admin_services(cloud)
        hosts = await selection.resolve(services, cloud)
        if not (
            hosts := hosts
            if selection.hosts
            else [name for name in hosts if disabling.is_new(services[name])]
        ):
            raise InvalidInput("No host is disabled for being new, or for a failed test. Name the hosts.")
        specs = [replace(wanted, name=name) for name in hosts]
        in_use = [await checks.check_onboarding(spec, services[spec.name], cloud) for spec in specs]
        show_login(cloud.login, err=as_json)
        for spec, adopted in zip(specs, in_use, strict=True):
            say("\n".join(map(styled, _intentions(spec, adopted=adopted))), err=as_json)
        require_yes(f"Onboard {first_few(hosts)}?", yes, cloud.login)
        with running(target, cloud, timeout) as runner, runner.holding(hosts):
            outcomes = [await runner.onboard(spec) for spec in specs]
        return report(outcomes, as_json)

    return as_admin(target, work)


def _spec(
    zone: str | None,
    aggregates: tuple[str, ...],
    traits: tuple[str, ...],
    skip_tests: bool,
    **test: Any,
) -> HostSpec:
    from setpoint.hosts.placement import CUSTOM_TRAIT, TRAIT_RULE

    if skip_tests:
        refuse_beside("--skip-tests", test)
    for trait in traits:
        if not CUSTOM_TRAIT.fullmatch(trait):
            raise click.BadParameter(f"{trait!r} is not {TRAIT_RULE}", param_hint="--trait")
    return HostSpec(
        "",
        test=None if skip_tests else SmokeTest(**{key: value for key, value in test.items() if value}),
        zone_aggregate=zone,
        aggregates=frozenset(filter(None, (*aggregates, zone))) if aggregates else None,
        traits=frozenset(traits) or None,
    )


def _intentions(spec: HostSpec, *, adopted: bool) -> list[str]:
    zone = f"{spec.zone_aggregate}, and " if spec.zone_aggregate else ""
    steps = [f"join {zone}{TEST_AGGREGATE} if that exists"]
    if adopted:
        steps = ["be adopted without a test, since it holds servers"]
    elif spec.test:
        steps.append(f"boot and delete a server of the image {spec.test.image}")
    if spec.traits:
        steps.append(f"have the custom traits {', '.join(sorted(spec.traits))}, and no others")
    final = spec.aggregates and f"be in the aggregates {', '.join(sorted(spec.aggregates))}, and no others"
    steps += [final or f"leave {TEST_AGGREGATE}"] if final or not adopted else []
    steps += [] if adopted else ["be enabled"]
    return [f"{spec.name} will:", *(f"  {step}" for step in steps)]
