"""Serves the callback app by itself, while the command line runs an operation."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager

from setpoint.api.callbacks.app import Callbacks
from setpoint.api.server import Server, bind
from setpoint.model.problems import InvalidInput, Problem

_SHUTDOWN_SECONDS = 2

# Without a handler, Python would print a warning to the terminal for each malformed request.
logging.getLogger("uvicorn.error").addHandler(logging.NullHandler())


@asynccontextmanager
async def listening(callbacks: Callbacks, host: str, port: int) -> AsyncIterator[None]:
    server = Server(callbacks, proxy_headers=False, timeout_graceful_shutdown=_SHUTDOWN_SECONDS)
    with ExitStack() as opened:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
            addresses = {str(address[0]) for *_, address in found}
            sockets = [opened.enter_context(bind(address, port)) for address in addresses]
        except (OSError, UnicodeError) as error:
            number = getattr(error, "errno", None) or 0
            why = os.strerror(number) if number > 0 else "no such address"
            advice = "Give --signal-listen HOST:PORT, with a free port and an address of this machine."
            raise InvalidInput(
                Problem(f"Cannot listen for signals on {host}:{port}: {why}.", None, advice)
            ) from None
        serving = asyncio.create_task(server.serve(sockets))
        try:
            yield
        finally:
            server.should_exit = True
            await serving
