"""The commands that write, plan and apply a hosts file."""

from typing import TYPE_CHECKING

import click

from setpoint.cli.options import format_option, target_options, timeout_option, yes_option
from setpoint.cli.output import Exit, print_json, remember_bundle, report_problems, say
from setpoint.client.target import Target
from setpoint.model.bundle import Bundle
from setpoint.model.cloud import Cloud
from setpoint.model.plans import Plan
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.values import Json

if TYPE_CHECKING:
    from setpoint.hosts.file import HostsFile
    from setpoint.hosts.plan import HostsPlan

file_option = click.option(
    "-t",
    "--template",
    "path",
    metavar="FILE",
    required=True,
    help="The hosts file: a path or an http(s) URL.",
)


@click.command()
@target_options
@format_option
def export(target: Target, as_json: bool) -> None:
    """Write the cloud's aggregates, traits and maintenance as a hosts file.

    \b
    Example:
      setpoint hosts export > hosts.yaml
    """
    import yaml

    from setpoint.cli.commands.hosts.session import as_admin
    from setpoint.hosts import inventory

    document, warnings = as_admin(target, inventory.export)
    report_problems(warnings)
    if as_json:
        print_json(document)
    else:
        click.echo(yaml.safe_dump(document, sort_keys=False, allow_unicode=True, encoding="utf-8"), nl=False)


@click.command()
@file_option
@target_options
@format_option
def plan(path: str, target: Target, as_json: bool) -> None:
    """Show what `hosts apply` would change, and why.

    \b
    Example:
      setpoint hosts plan -t hosts.yaml --os-cloud admin
    """
    from setpoint.cli.commands.hosts.session import as_admin
    from setpoint.hosts import plan as planning

    file = _read(path)
    result = as_admin(target, lambda cloud: planning.plan(file, cloud))
    if as_json:
        report_problems(result.warnings)
        print_json(_as_json(result))
    else:
        _show(result, err=False)


@click.command()
@file_option
@timeout_option
@yes_option
@target_options
@format_option
def apply(path: str, timeout: float | None, yes: bool, target: Target, as_json: bool) -> Exit:
    """Bring aggregates, traits and maintenance to what a file declares.

    It shows the plan and asks first. What the file leaves out is not managed.

    \b
    Example:
      setpoint hosts apply -t hosts.yaml --os-cloud admin
    """
    from setpoint.cli.approval import require_yes
    from setpoint.cli.commands.hosts.session import as_admin, report, running
    from setpoint.cli.progress import Progress
    from setpoint.hosts import apply as applying
    from setpoint.hosts import plan as planning

    file = _read(path)

    async def work(cloud: Cloud) -> Exit:
        approved, outcomes = await planning.plan(file, cloud), []
        _show(approved, err=as_json)
        if approved.edits or approved.host_edits:
            require_yes("Apply this plan?", yes)
            with running(target, cloud, timeout) as runner:
                note = Progress("", err=True).note
                outcomes = await applying.apply(approved, runner, lambda done: note(f"done: {done}"))
        return report(outcomes, as_json, **_as_json(approved))

    return as_admin(target, work)


def _read(path: str) -> "HostsFile":
    from setpoint.cli.problems import file_name
    from setpoint.client.inputs import fetch, to_url
    from setpoint.hosts import file

    url = to_url(path)
    try:
        content = fetch(url)
    except OSError as error:
        raise InvalidInput(f"Cannot read '{file_name(url)}': {error.strerror}") from None
    except InvalidInput as error:
        message = f"Cannot read '{file_name(url)}': {error}"
        raise InvalidInput(Problem(message, None, error.problems[0].suggestion)) from None
    text = file.decode(url, content)
    remember_bundle(Bundle(url, {url: text}))
    return file.read(url, text)


def _show(result: "HostsPlan", *, err: bool) -> None:
    from setpoint.cli.plan_view import plan_lines

    report_problems(result.warnings)
    lines = plan_lines(Plan("", tuple(result.changes())), "hosts")
    pending = f" Hosts pending: {len(result.pending):,}." if result.pending else ""
    say("\n".join(lines) or f"No changes.{pending}", err=err)


def _as_json(result: "HostsPlan") -> dict[str, Json]:
    from setpoint.engine.views.plans import plan_report

    changes = plan_report(Plan("", tuple(result.changes())))["changes"]
    return {
        "changes": changes,
        "warnings": [each.message for each in result.warnings],
        "pending": result.pending,
    }
