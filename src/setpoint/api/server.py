"""Uvicorn inside an event loop that is running already, for the service and for the callback listener."""

import contextlib
import socket
from collections.abc import Iterator
from typing import Any

import uvicorn
from starlette.types import ASGIApp

KEEP_ALIVE_SECONDS = 900
"""Longer than a balancer keeps an idle connection. It answers 502 if one closes just as it reuses that."""


class Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, **options: Any) -> None:
        """`options` are those of `uvicorn.Config`. There is no access log: a signed URL is a credential."""
        options.setdefault("timeout_keep_alive", KEEP_ALIVE_SECONDS)
        options["http"] = "h11"  # Not httptools, if that is installed: it takes headers of any size.
        config = uvicorn.Config(
            app, lifespan="off", ws="none", log_config=None, access_log=False, server_header=False, **options
        )
        super().__init__(config)

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave signals to the caller. Uvicorn would end the process before its operations have stopped."""
        yield


def bind(host: str, port: int) -> socket.socket:
    listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    # Asyncio sets this only on sockets of its own. Without it, a short body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
