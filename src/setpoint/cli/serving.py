"""What the service's commands share."""

import functools
import importlib.util
from pathlib import Path
from typing import Any

import click

from setpoint.cli.options import Callback, state_option
from setpoint.model.problems import InvalidInput


def service_options(callback: Callback) -> Callback:
    """Adds `--config`, `--os-cloud` and `--state`, and passes them, with any `--listen`, as `settings`."""

    @click.option(
        "--config", type=Path, metavar="FILE", envvar="SETPOINT_CONFIG", show_envvar=True, help="A TOML file."
    )
    @click.option("--os-cloud", metavar="NAME", help="The cloud of clouds.yaml to log in to.")
    @state_option
    @functools.wraps(callback)
    def with_settings(config: Path | None, os_cloud: str | None, state: str | None, **others: Any) -> Any:
        from setpoint.service.settings import read_settings

        settings = read_settings(config, os_cloud=os_cloud, state=state, listen=others.get("listen"))
        return callback(settings=settings, **others)

    return with_settings


def require_server_extra() -> None:
    if not all(
        map(importlib.util.find_spec, ("oslo_policy", "procrastinate", "prometheus_client", "structlog"))
    ):
        raise InvalidInput("This command needs Setpoint's extra `server`.")
