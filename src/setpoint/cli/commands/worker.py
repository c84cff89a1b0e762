from dataclasses import replace
from typing import TYPE_CHECKING

import click

from setpoint.cli.serving import require_server_extra, service_options
from setpoint.model.problems import InvalidInput

if TYPE_CHECKING:
    from setpoint.service.settings import Settings


@click.command()
@click.option("--listen", metavar="HOST:PORT", help="Answer /healthz and /metrics here.")
@service_options
def worker(listen: str | None, settings: "Settings") -> None:
    """Run stacks for `serve`, sharing the work through PostgreSQL.

    \b
    Example:
      setpoint worker --os-cloud setpoint --state postgresql://setpoint@db/setpoint
    """
    import asyncio

    require_server_extra()
    from setpoint.api.hosting import host, nothing_else
    from setpoint.service.logs import start_logging

    if "://" not in settings.state:
        raise InvalidInput("A worker needs --state postgresql://... On SQLite, `serve` does all the work.")
    start_logging(settings.log_level)
    asyncio.run(host(replace(settings, work=True), nothing_else if listen else None))
