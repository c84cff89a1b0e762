"""`setpoint validate`."""

import gc
from collections.abc import Sequence
from dataclasses import replace

import click

from setpoint.cli.options import format_option, target_options, template_options
from setpoint.cli.output import Exit, print_json, report_problems, say, styled
from setpoint.cli.problems import problems_as_json, tally
from setpoint.client.checking import ANY_STACK, with_the_rest
from setpoint.client.inputs import read_bundle
from setpoint.client.target import Target
from setpoint.model.bundle import Bundle, bundle_of
from setpoint.model.definitions import NameCheck
from setpoint.model.problems import InvalidInput, Problem, SetpointError
from setpoint.resources.catalog import Catalog
from setpoint.template import validation


@click.command()
@template_options
@click.option(
    "--offline", is_flag=True, help="Ask no cloud: the names of images and the like are assumed good."
)
@click.option(
    "--nested", is_flag=True, help="Check a nested template by itself: its parameters need no values."
)
@format_option
@target_options
def validate(
    template: str | None,
    environments: Sequence[str],
    parameters: Sequence[str],
    parameter_files: Sequence[str],
    offline: bool,
    nested: bool,
    as_json: bool,
    target: Target,
) -> None:
    """Check a template, and report all its errors at once.

    \b
    Examples:
      setpoint validate -t web.yaml -e production.yaml --offline
      setpoint validate -t parts/web-server.yaml --nested --offline
    """
    # Nearly all that is made stays in use, so on a large template the collector only costs time.
    gc.disable()
    click.get_current_context().call_on_close(gc.enable)
    bundle: Bundle | None
    try:
        bundle = read_bundle(template, environments, parameters, parameter_files)
    except InvalidInput as error:
        bundle, problems = bundle_of(error), with_the_rest(error, offline=offline, without_parent=nested)
    else:
        report = validation.validate(bundle, Catalog(), ANY_STACK, offline=offline, without_parent=nested)
        problems = list(report.problems)
        try:
            problems += () if offline else _ask_cloud(target, report.name_checks)
        except SetpointError as error:
            if not report.errors:
                raise
            problems.append(Problem(f"Names were not checked in the cloud: {error}", warning=True))
        problems = validation.in_order(problems, bundle.files)
    valid = all(problem.warning for problem in problems)
    if as_json:
        print_json({"valid": valid, "problems": problems_as_json(problems, bundle)})
    else:
        report_problems(problems, bundle)
        if problems:
            say(err=True)
        verdict = styled("Valid", "green", bold=True) if valid else styled("Not valid", "red", bold=True)
        say(f"{verdict}: {tally(problems)}." if problems else f"{verdict}.", err=not valid)
    click.get_current_context().exit(Exit.DONE if valid else Exit.BAD_INPUT)


def _ask_cloud(target: Target, checks: Sequence[NameCheck]) -> list[Problem]:
    if not checks:
        return []
    if not target.names_cloud:
        message = "No cloud is chosen, so the names of images, networks and the like were not checked"
        return [Problem(message, suggestion="Use --os-cloud NAME, --sandbox or --offline.", warning=True)]

    import asyncio

    from setpoint.model.cloud import Cloud, CloudError, NoAnswer, UnresolvedName

    async def ask(cloud: Cloud, check: NameCheck) -> Problem | None:
        try:
            await cloud.resolve(check.kind, check.text)
        except UnresolvedName as error:
            if check.secret:
                return replace(check.problem, message=f"{check.problem.message} names no single {check.kind}")
            message = f"{check.problem.message}: {error}"
            return replace(check.problem, message=message, suggestion=error.suggestion)
        except CloudError as error:
            if isinstance(error, NoAnswer):
                raise
            # Heat too refuses a name that it cannot look up. The cloud's answer may quote it.
            cause = "" if check.secret else f": {error}"
            return replace(check.problem, message=f"{check.problem.message} cannot be looked up{cause}")
        return None

    async def ask_all() -> list[Problem]:
        async with target.connect() as cloud:
            return [found for found in await asyncio.gather(*(ask(cloud, c) for c in checks)) if found]

    return asyncio.run(ask_all())
