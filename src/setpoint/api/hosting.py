"""Runs the service, with or without Heat's API, until it is told to stop."""

import asyncio
import resource
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import structlog
from starlette.responses import Response
from starlette.types import ASGIApp

from setpoint.api.monitoring import Monitored
from setpoint.api.server import Server, bind
from setpoint.model.problems import InvalidInput
from setpoint.service.context import open_context
from setpoint.service.service import Service
from setpoint.service.settings import Settings

log = structlog.get_logger(__name__)

# Switch threads often, or one that computes would delay every row that another reads.
_SWITCH_SECONDS = 0.0005
_OPEN_FILES = (65_536, 10_240)
"""The limits to try. macOS may refuse any above the second."""


def server_for(app: ASGIApp, service: Service) -> Server:
    return Server(
        app,
        interface="asgi3",
        forwarded_allow_ips=list(service.settings.trusted_proxies),
        timeout_graceful_shutdown=round(service.settings.shutdown_seconds),
    )


def listen_on(settings: Settings) -> socket.socket:
    try:
        return bind(*settings.address)
    except OSError as error:
        raise InvalidInput(f"Cannot listen on {settings.listen}: {error.strerror}.") from None


def nothing_else(_service: Service) -> ASGIApp:
    """A worker's app. It has no API, so its one address is for monitoring."""
    return Response(status_code=404)


def allow_more_open_files() -> None:
    """Raise the soft limit: 256 on macOS and often 1,024 on Linux, too few for hundreds of operations."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for most in _OPEN_FILES:
        wanted = most if hard == resource.RLIM_INFINITY else min(most, hard)
        with suppress(ValueError, OSError):
            if soft != resource.RLIM_INFINITY and soft < wanted:
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return


async def host(settings: Settings, build: Callable[[Service], ASGIApp] | None) -> None:
    """Run until SIGINT or SIGTERM. With no `build` to make an app, nothing listens."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    allow_more_open_files()
    listener = listen_on(settings) if build else None
    is_api = build not in (None, nothing_else)
    cfn, metrics = (
        listen_on(replace(settings, listen=address)) if is_api and address else None
        for address in (settings.cfn_listen, settings.metrics_listen)
    )
    if listener and not settings.address[1]:  # Guests must be told the port that the system chose.
        settings = replace(
            settings, listen=f"{settings.listen.rpartition(':')[0]}:{listener.getsockname()[1]}"
        )
    context, stopping = await open_context(settings), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    with context.store:
        service = Service(context)
        servers: dict[Server, list[socket.socket]] = {}
        if build and listener:
            app = Monitored(build(service), service)
            if is_api:
                servers[server_for(app, service)] = [listener, *filter(None, [cfn])]
            if private := metrics if is_api else listener:
                servers[server_for(app.with_metrics, service)] = [private]
        async with service.running(), asyncio.TaskGroup() as tasks:
            for server, sockets in servers.items():
                tasks.create_task(server.serve(sockets))
            port, metrics_port = (each and each.getsockname()[1] for each in (listener, metrics))
            log.info("started", port=port, metrics_port=metrics_port, works=settings.work)
            await stopping.wait()
            log.info("stopping")
            for server in servers:
                server.should_exit = True
    log.info("stopped")
