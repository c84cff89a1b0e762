"""The commands that write, plan and apply a hosts file."""

from typing import TYPE_CHECKING

import click

from setpoint.cli.commands.hosts.options import force_option, selection_options
from setpoint.cli.login_view import show_login
from setpoint.cli.options import format_option, target_options, timeout_option, yes_option
from setpoint.cli.output import Exit, print_json, remember_bundle, report_problems, say
from setpoint.client.target import Target
from setpoint.engine.views.plans import login_report
from setpoint.model.bundle import Bundle
from setpoint.model.cloud import Cloud
from setpoint.model.plans import Plan
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.values import Json

if TYPE_CHECKING:
    from setpoint.hosts.file import HostsFile
    from setpoint.hosts.plan import HostsPlan
    from setpoint.hosts.selection import Selection

file_option = click.option(
    "-t",
    "--template",
    "path",
    metavar="FILE",
    required=True,
    help="The hosts file: a path or an http(s) URL.",
)


@click.command()
@selection_options(required=False)
@click.option("--hypervisors", is_flag=True, help="Write Hypervisor resources for the operator instead.")
@target_options
@format_option
def export(selection: "Selection", hypervisors: bool, target: Target, as_json: bool) -> None:
    """Write the cloud's aggregates, traits and maintenance as a hosts file.

    \b
    Example:
      setpoint hosts export > hosts.yaml
    """
    import yaml

    from setpoint.cli.commands.hosts.session import as_admin
    from setpoint.hosts import inventory, manifests

    if hypervisors:
        documents, warnings = as_admin(target, lambda cloud: manifests.export_hypervisors(cloud, selection))
        document: Json = {"apiVersion": "v1", "kind": "List", "items": documents}
    else:
        document, warnings = as_admin(target, lambda cloud: inventory.export(cloud, selection))
        documents = [document]
    report_problems(warnings)
    if as_json:
        print_json(document)
    else:
        click.echo(
            yaml.safe_dump_all(documents, sort_keys=False, allow_unicode=True, encoding="utf-8"), nl=False
        )


@click.command()
@selection_options(required=False)
@file_option
@force_option
@target_options
@format_option
def plan(selection: "Selection", path: str, force: bool, target: Target, as_json: bool) -> Exit:
    """Show what `hosts apply` would change and why, and where the servers of drained hosts would go.

    \b
    Example:
      setpoint hosts plan -t hosts.yaml --os-cloud admin
    """
    from setpoint.cli.commands.hosts.session import as_admin

    file = _read(path)

    async def work(cloud: Cloud) -> Exit:
        result = await _plan(file, selection, cloud)
        if as_json:
            report_problems(result.warnings)
            print_json(_as_json(result) | login_report(cloud.login))
        else:
            _show(result, cloud, err=False)
        return Exit.FAILED if result.forecast.refusals and not force else Exit.DONE

    return as_admin(target, work)


@click.command()
@selection_options(required=False)
@file_option
@force_option
@timeout_option
@yes_option
@target_options
@format_option
def apply(
    selection: "Selection",
    path: str,
    force: bool,
    timeout: float | None,
    yes: bool,
    target: Target,
    as_json: bool,
) -> Exit:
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
    from setpoint.hosts.checks import require_room
    from setpoint.hosts.runner import Outcome

    file = _read(path)

    async def work(cloud: Cloud) -> Exit:
        approved, outcomes = await _plan(file, selection, cloud), list[Outcome]()
        _show(approved, cloud, err=as_json)
        require_room(approved.forecast.refusals, forced=force)
        if approved.edits or approved.host_edits:
            require_yes("Apply this plan?", yes, cloud.login)
            with running(target, cloud, timeout) as runner:
                note = Progress("", err=True).note
                outcomes = await applying.apply(
                    approved, runner, lambda done: note(f"done: {done}"), forced=force
                )
        else:
            outcomes = [Outcome(host, False, why) for host, why in approved.kept_disabled.items()]
        outcomes += [
            Outcome(host, False, f"{host} is pending. Check its name, or run this again once Nova knows it")
            for host in approved.pending
        ]
        return report(outcomes, as_json, **_as_json(approved))

    return as_admin(target, work)


async def _plan(file: "HostsFile", selection: "Selection", cloud: Cloud) -> "HostsPlan":
    from setpoint.hosts import nova
    from setpoint.hosts import plan as planning

    if selection.is_everything:
        return await planning.plan(file, cloud)
    services = await nova.admin_services(cloud)
    # A host that is being retired may have lost its service already.
    known = {name: {"id": ""} for name in file.hosts if selection.hosts} | services
    return await planning.plan(file, cloud, frozenset(await selection.resolve(known, cloud)))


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


def _show(result: "HostsPlan", cloud: Cloud, *, err: bool) -> None:
    from setpoint.cli.commands.hosts.forecast_view import show_forecast
    from setpoint.cli.plan_view import plan_lines
    from setpoint.hosts.changes import changes

    show_login(cloud.login, err=err)
    report_problems(result.warnings)
    lines = plan_lines(Plan("", tuple(changes(result))), "hosts")
    pending = f" Hosts pending: {len(result.pending):,}." if result.pending else ""
    say("\n".join(lines) or f"No changes.{pending}", err=err)
    if result.evictions:
        say(err=err)
        show_forecast([spec.host for spec in result.evictions], result.forecast, err=err)


def _as_json(result: "HostsPlan") -> dict[str, Json]:
    from setpoint.cli.commands.hosts.forecast_view import forecast_report
    from setpoint.engine.views.plans import plan_report
    from setpoint.hosts.changes import changes

    return {
        "changes": plan_report(Plan("", tuple(changes(result))))["changes"],
        "forecast": forecast_report(result.forecast),
        "warnings": [each.message for each in result.warnings],
        "pending": result.pending,
    }
