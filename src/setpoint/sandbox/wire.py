"""The HTTP server: logs each request, lets faults and the hook at it, and passes it to the cloud."""

import asyncio
import json
import socket
import time
from typing import TYPE_CHECKING, Literal

from aiohttp import web

from setpoint.sandbox import services
from setpoint.sandbox.core.api import Refusal, Reply
from setpoint.sandbox.faults import Fault
from setpoint.sandbox.services import Request

if TYPE_CHECKING:
    from setpoint.sandbox.server import Sandbox

LARGEST_BODY = 16 * 2**20
GATEWAY_PAGE = b"<html><head><title>404 Not Found</title></head><body><h1>404 Not Found</h1></body></html>"
BAD_GATEWAY_PAGE = GATEWAY_PAGE.replace(b"404 Not Found", b"502 Bad Gateway")


class Wire:
    def __init__(self, sandbox: "Sandbox") -> None:
        self._sandbox = sandbox
        self._stopping = asyncio.Event()
        self._refusing: asyncio.Task[None] | None = None
        self._runner = web.ServerRunner(web.Server(self._serve, access_log=None), shutdown_timeout=0.5)

    async def start(self, listener: socket.socket) -> None:
        await self._runner.setup()
        await self._listen(listener)

    async def _listen(self, listener: socket.socket) -> None:
        self._family, self._address = listener.family, listener.getsockname()
        self._site = web.SockSite(self._runner, listener, backlog=1024)
        await self._site.start()

    async def _refuse_connections(self, until: float) -> None:
        await self._site.stop()
        # Bound, so that nothing else takes the port, but not listening.
        with socket.socket(self._family) as held:
            held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            held.bind(self._address)
            await asyncio.sleep(until - time.monotonic())
            await self._listen(held.dup())

    async def stop(self) -> None:
        self._stopping.set()
        if self._refusing:
            self._refusing.cancel()
        await self._runner.cleanup()

    async def _serve(self, http: web.BaseRequest) -> web.Response:
        try:
            content = await http.clone(client_max_size=LARGEST_BODY).read()
        except ConnectionError:
            return _drop(http)
        query = {name: http.query.getall(name) for name in http.query}
        headers = {name.lower(): value for name, value in http.headers.items()}
        request = services.parse(http.method, http.rel_url.raw_path, query, headers, content)
        if self._sandbox.keep_log:
            self._sandbox.requests.append(request)
        reply = await self._exchange(request)
        if reply is None:
            return _drop(http)
        if isinstance(reply.body, bytes | None):
            return web.Response(body=reply.body, status=reply.status, headers=reply.headers)
        body = json.dumps(reply.body).encode()
        request.answer_bytes = len(body)
        return web.Response(
            body=body, status=reply.status, headers=reply.headers, content_type="application/json"
        )

    async def _exchange(self, request: Request) -> Reply | None:
        """The reply, or None to drop the connection."""
        sandbox = self._sandbox
        if await self._intercepted(request, "before"):
            return None
        fault = next((fault for fault in sandbox.faults if fault.strikes(request)), None)
        request.fault = fault.effect if fault else ""
        if fault and fault.effect.endswith(("throttle", "_before", "land_later", "_404", "outage")):
            return await self._strike(fault, request)
        if fault and fault.effect == "expire_token":
            sandbox.cloud.tokens.pop(request.headers.get("x-auth-token", ""), None)
        horizon = fault.horizon if fault and fault.effect == "lag" else None
        reply = services.answer(sandbox.cloud, sandbox.url, request, horizon)
        request.status = reply.status
        if await self._intercepted(request, "after"):
            return None
        return await self._strike(fault, request) if fault and fault.effect.endswith("_after") else reply

    async def _intercepted(self, request: Request, phase: Literal["before", "after"]) -> bool:
        hook = self._sandbox.intercept
        return bool(hook and await hook(request, phase))

    async def _strike(self, fault: Fault, request: Request) -> Reply | None:
        if fault.effect == "throttle":
            reply = services.refuse(request, Refusal(429, "Too many requests.", "HTTPTooManyRequests"))
            reply.headers["Retry-After"] = str(fault.retry_after)
        elif fault.effect == "gateway_404":
            reply = Reply(404, GATEWAY_PAGE, {"Content-Type": "text/html"})
        elif fault.effect == "false_404":
            reply = services.deny_knowing(self._sandbox.cloud, self._sandbox.url, request)
        elif fault.effect == "outage" and not fault.status:
            if fault.hits == 1:
                self._refusing = asyncio.create_task(self._refuse_connections(fault.ends_at))
            return None
        elif fault.effect == "outage" and fault.status == 502:
            reply = Reply(502, BAD_GATEWAY_PAGE, {"Content-Type": "text/html"})
        elif fault.effect.startswith(("error", "outage")):
            reply = services.refuse(request, Refusal(fault.status, "The sandbox injected this failure."))
        else:
            if fault.effect == "land_later":
                self._sandbox.in_flight.append(request)
            elif fault.effect.startswith("hang"):
                await self._stopping.wait()
            return None
        request.status = reply.status
        return reply


def _drop(http: web.BaseRequest) -> web.Response:
    if http.transport:
        http.transport.abort()
    return web.Response(status=500)
