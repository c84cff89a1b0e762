"""The callback app by itself, for the length of an operation from the command line."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from aiohttp import web

from setpoint.api.callbacks.app import Callbacks
from setpoint.api.callbacks.wire import MOST_BYTES, Refusal, Reply, Request, too_large
from setpoint.model.problems import InvalidInput, Problem

_LAST_REPLIES_SECONDS = 2
# What aiohttp says of a malformed request quotes it, and a signed URL is a credential.
_UNHEARD = logging.Logger(__name__, logging.CRITICAL)


@asynccontextmanager
async def listening(callbacks: Callbacks, host: str, port: int) -> AsyncIterator[None]:
    async def answer(given: web.Request) -> web.Response:
        headers = {name.lower(): value for name, value in given.headers.items()}
        query = given.rel_url.raw_query_string
        request = Request.under(callbacks.prefix, given.method, given.scheme, given.path, query, headers)
        try:
            request = replace(request, body=await given.read())
        except web.HTTPRequestEntityTooLarge:
            reply = Reply.refusing(too_large())
        except ConnectionError:
            reply = Reply.refusing(Refusal(400, "The body was cut short."))
        else:
            reply = await asyncio.to_thread(
                callbacks.answer, callbacks.route(request) or callbacks.native, request
            )
        return web.Response(body=reply.body, status=reply.status, headers=reply.headers)

    app = web.Application(client_max_size=MOST_BYTES + 1)
    app.router.add_route("*", "/{path:.*}", answer)
    runner = web.AppRunner(
        app, access_log=None, logger=_UNHEARD, auto_decompress=False, shutdown_timeout=_LAST_REPLIES_SECONDS
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            why = (
                os.strerror(error.errno)
                if error.errno and error.errno > 0
                else error.strerror or "no such address"
            )
            advice = "Give --signal-listen HOST:PORT, with a free port and an address of this machine."
            raise InvalidInput(
                Problem(f"Cannot listen for signals on {host}:{port}: {why}.", None, advice)
            ) from None
        yield
    finally:
        await runner.cleanup()
