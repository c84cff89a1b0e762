"""What the service's commands share."""

import functools
import importlib.util
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from setpoint.cli.options import Callback, state_option
from setpoint.model.problems import InvalidInput

if TYPE_CHECKING:
    from setpoint.service.context import ServiceContext
    from setpoint.service.settings import Settings

T = TypeVar("T")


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


def with_context(settings: "Settings", work: Callable[["ServiceContext"], Awaitable[T]]) -> T:
    """Log in, open the service's state, and run an administrator's command."""
    require_server_extra()
    import asyncio

    from setpoint.cli.interrupts import ending_at_once
    from setpoint.service.context import open_context

    async def run() -> T:
        context = await open_context(settings)
        with context.store:
            return await work(context)

    with ending_at_once():
        return asyncio.run(run())
