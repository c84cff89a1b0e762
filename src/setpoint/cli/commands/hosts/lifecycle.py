"""The commands that put a host to use: enable and onboard."""

from typing import Any

import click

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
@click.argument("host")
@timeout_option
@yes_option
@target_options
@format_option
def enable(host: str, timeout: float | None, yes: bool, target: Target, as_json: bool) -> Exit:
    """End a host's maintenance.

    It enables the service, clears forced_down, and starts the servers that `drain --policy stop` stopped.

    \b
    Example:
      setpoint hosts enable cmp3
    """
    from setpoint.cli.approval import require_yes
    from setpoint.cli.commands.hosts.session import as_admin, report, running
    from setpoint.hosts import checks, nova

    async def work(cloud: Cloud) -> Exit:
        service = checks.require_host(host, await nova.admin_services(cloud))
        reason = f" ({service['disabled_reason']})" if service["disabled_reason"] else ""
        state = "forced down" if service["forced_down"] else service["state"]
        say(
            styled(f"{host} is {service['status']}{reason} and {state}. It will take new servers."),
            err=as_json,
        )
        require_yes(f"Enable {host}?", yes)
        with running(target, cloud, timeout) as runner, runner.holding([host]):
            outcome = await runner.enable(host)
        return report([outcome], as_json)

    return as_admin(target, work)


@click.command()
@click.argument("host")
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
def onboard(timeout: float | None, yes: bool, target: Target, as_json: bool, **wishes: Any) -> Exit:
    """Test a new host with a server of its own, and put it to use.

    Without --aggregate or --trait, those are left as they are.

    \b
    Example:
      setpoint hosts onboard cmp3 --zone az1 --aggregate fast --trait CUSTOM_NVME
    """
    from setpoint.cli.approval import require_yes
    from setpoint.cli.commands.hosts.session import as_admin, report, running
    from setpoint.hosts import checks, nova

    spec = _spec(**wishes)

    async def work(cloud: Cloud) -> Exit:
        checks.require_host(spec.name, await nova.admin_services(cloud))
        await checks.check_onboarding(spec, cloud)
        say("\n".join(map(styled, _intentions(spec))), err=as_json)
        require_yes(f"Onboard {spec.name}?", yes)
        with running(target, cloud, timeout) as runner, runner.holding([spec.name]):
            outcome = await runner.onboard(spec)
        return report([outcome], as_json)

    return as_admin(target, work)


def _spec(
    host: str,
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
        host,
        test=None if skip_tests else SmokeTest(**{key: value for key, value in test.items() if value}),
        zone_aggregate=zone,
        aggregates=frozenset(filter(None, (*aggregates, zone))) if aggregates else None,
        traits=frozenset(traits) or None,
    )


def _intentions(spec: HostSpec) -> list[str]:
    zone = f"{spec.zone_aggregate}, and " if spec.zone_aggregate else ""
    steps = [f"join {zone}{TEST_AGGREGATE} if that exists, and be enabled"]
    if spec.test:
        steps.append(f"boot and delete a server of the image {spec.test.image}")
    if spec.traits:
        steps.append(f"have the custom traits {', '.join(sorted(spec.traits))}, and no others")
    final = spec.aggregates and f"be in the aggregates {', '.join(sorted(spec.aggregates))}, and no others"
    return [f"{spec.name} will:", *(f"  {step}" for step in (*steps, final or f"leave {TEST_AGGREGATE}"))]
