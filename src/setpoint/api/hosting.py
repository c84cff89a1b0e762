"""Runs the service, with or without Heat's API, until it is told to stop."""

import asyncio
import contextlib
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace

import structlog
import uvicorn
from starlette.responses import JSONResponse
from starlette.types import ASGIApp

from setpoint.api.monitoring import Monitored
from setpoint.model.problems import InvalidInput
from setpoint.service.service import Service
from setpoint.service.settings import Settings
from setpoint.service.site import open_site

log = structlog.get_logger(__name__)

# A thread that computes must give way often, or every row that another reads would wait for its turn.
_SWITCH_SECONDS = 0.0005


class Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, service: Service) -> None:
        config = uvicorn.Config(
            Monitored(app, service),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            forwarded_allow_ips=list(service.settings.trusted_proxies),
            timeout_graceful_shutdown=round(service.settings.shutdown_seconds),
        )
        super().__init__(config)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn's own would raise the signal again, and end the process before its work is put off."""
        yield


def listen_on(settings: Settings) -> socket.socket:
    host, port = settings.address
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise InvalidInput(f"Cannot listen on {settings.listen}: {error.strerror}.") from None
    # Asyncio sets this only on sockets of its own. Without it, a short body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def nothing_else(_service: Service) -> ASGIApp:
    return JSONResponse({"error": "A worker answers only /healthz and /metrics."}, 404)


async def host(settings: Settings, build: Callable[[Service], ASGIApp] | None) -> None:
    """With no `build`, it only works, and does not listen."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    listener = listen_on(settings) if build else None
    if listener and not settings.address[1]:  # Guests must be told the port that the system chose.
        settings = replace(
            settings, listen=f"{settings.listen.rpartition(':')[0]}:{listener.getsockname()[1]}"
        )
    site, stopping = await open_site(settings), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    with site.store:
        service = Service(site)
        server = Server(build(service), service) if build else None
        async with service.running(), asyncio.TaskGroup() as tasks:
            if server and listener:
                tasks.create_task(server.serve([listener]))
            log.info("started", port=listener and listener.getsockname()[1], works=settings.work)
            await stopping.wait()
            log.info("stopping")
            if server:
                server.should_exit = True
    log.info("stopped")
