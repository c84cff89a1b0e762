"""The callback app in front of Heat's API, which gets every request that is not a guest's."""

import asyncio
from dataclasses import replace

from starlette.requests import Request as WebRequest
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from setpoint.api.call import read_body
from setpoint.api.callbacks.app import Callbacks, Handler
from setpoint.api.callbacks.wire import MOST_BYTES, Reply, Request, too_large
from setpoint.api.errors import Refused
from setpoint.service.service import Service


class WithCallbacks:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._queue = app, service.queue
        self._callbacks = Callbacks(service.store, service.site.catalog, service.settings.venue.signal_url)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        web, query = WebRequest(scope, receive), scope["query_string"].decode("latin-1")
        request = Request.under(
            self._callbacks.prefix, web.method, scope["scheme"], scope["path"], query, dict(web.headers)
        )
        if (handler := self._callbacks.route(request)) is None:
            return await self._app(scope, receive, send)
        reply = await self._answer(handler, request, web)
        if reply.order:
            await self._queue.nudge(reply.order.stack_key)
        return await Response(reply.body, reply.status, reply.headers)(scope, receive, send)

    async def _answer(self, handler: Handler, request: Request, web: WebRequest) -> Reply:
        try:
            body = await read_body(web, MOST_BYTES, too_large())
        except Refused as refused:
            return Reply.refusing(refused)
        return await asyncio.to_thread(self._callbacks.answer, handler, replace(request, body=body))
