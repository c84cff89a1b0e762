from typing import TYPE_CHECKING

import click

from setpoint.cli.serving import require_server_extra, service_options

if TYPE_CHECKING:
    from setpoint.service.settings import Settings


@click.command()
@click.option("--listen", metavar="HOST:PORT", help="The default is 127.0.0.1:8004.")
@service_options
def serve(listen: str | None, settings: "Settings") -> None:
    """Serve Heat's API under /v1, and run the stacks that it is given.

    --os-cloud gives the service's own credentials. Stacks are run as their tenants, through trusts.

    \b
    Examples:
      setpoint serve --os-cloud setpoint
      setpoint serve --config /etc/setpoint/setpoint.toml
    """
    import asyncio

    require_server_extra()
    from setpoint.api.app import heat_app
    from setpoint.api.hosting import host
    from setpoint.service.logs import start_logging

    start_logging(settings.log_level)
    asyncio.run(host(settings, heat_app))
