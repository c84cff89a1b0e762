import importlib.util
from collections import Counter
from contextlib import closing, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from setpoint.cli.approval import require_yes
from setpoint.cli.login_view import show_login
from setpoint.cli.options import format_option, yes_option
from setpoint.cli.output import Exit, counted, print_json, say, say_error, say_warning, styled
from setpoint.cli.serving import require_server_extra, service_options, with_context
from setpoint.model.problems import InvalidInput

if TYPE_CHECKING:
    from setpoint.service.context import ServiceContext
    from setpoint.service.settings import Settings
    from setpoint.service.takeover.run import StackReport


@click.command()
@click.option(
    "--heat-config",
    "files",
    type=Path,
    metavar="FILE",
    multiple=True,
    required=True,
    help="Heat's heat.conf. Repeat it for further files or folders; later ones win.",
)
@click.option("--dry-run", is_flag=True, help="Only report what can move. Heat may be running.")
@click.option("--project", "projects", metavar="ID", multiple=True, help="Only this project's stacks.")
@yes_option
@service_options
@format_option
def takeover(
    files: tuple[Path, ...],
    dry_run: bool,
    projects: tuple[str, ...],
    yes: bool,
    settings: "Settings",
    as_json: bool,
) -> Exit:
    """Take over the stacks of a Heat service whose engines have been stopped.

    It only reads Heat's database and the cloud, and may be killed and run again. It exits with 1 if a stack
    cannot move. Stacks whose user is gone need an administrator's --os-cloud.

    \b
    Example:
      setpoint admin takeover --heat-config /etc/heat/heat.conf --dry-run --os-cloud admin
    """
    require_server_extra()
    if not all(map(importlib.util.find_spec, ("oslo_config", "pymysql"))):
        raise InvalidInput("This command needs Setpoint's extra `takeover`.")
    from setpoint.service.takeover.config import read_config
    from setpoint.service.takeover.database import HeatDatabase
    from setpoint.service.takeover.dry_run import creating_no_state
    from setpoint.service.takeover.run import Result, SiteTakeover

    config = read_config(files)

    async def work(context: "ServiceContext") -> Exit:
        site = SiteTakeover(context, config, database, dry_run=dry_run)
        roots = await site.prepare(projects, lambda text: say(text, err=True))
        show_login(context.tenants.own, err=as_json)
        if not dry_run:
            require_yes(f"Take over {counted(len(roots), 'stack')}?", yes)
        reports = await site.run(roots, projects, lambda report: _tell(report, err=as_json))
        for warning in site.warnings:
            say_warning(warning)
        for problem in site.problems:
            say_error(problem)
        counts = Counter(report.result for report in reports)
        summary = (
            ", ".join(f"{counts[each]:,} {each}" for each in Result if counts[each]) or "Heat has no stacks"
        )
        say(f"{summary}.{' Nothing was stored.' * dry_run}", err=as_json)
        if as_json:
            print_json(
                {"stacks": list(map(asdict, reports)), "warnings": site.warnings, "problems": site.problems}
            )
        return Exit.FAILED if counts[Result.REFUSED] or site.problems else Exit.DONE

    with (
        closing(HeatDatabase(config.database_url, config.encryption_key)) as database,
        creating_no_state(settings) if dry_run else nullcontext(settings) as chosen,
    ):
        return with_context(chosen, work)


def _tell(report: "StackReport", *, err: bool) -> None:
    result = styled(report.result, "red" if report.problems else "green")
    say(
        f"{styled(report.stack_name)} ({styled(report.id)}), {styled(report.stack_status)}: {result}", err=err
    )
    for label, texts in (("error", report.problems), ("warning", report.warnings)):
        for text in texts:
            say(f"  {label}: {styled(text)}", err=err)
