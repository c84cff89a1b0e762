"""The log of requests that `--debug` shows. It has no headers and no bodies, which may hold any secret."""

import logging
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from setpoint.cloud.errors import request_id
from setpoint.model.log_masking import log_masker

if TYPE_CHECKING:
    from aiohttp import ClientHandlerType, ClientRequest, ClientResponse
    from requests import PreparedRequest, Response, Session

log = logging.getLogger("setpoint.requests")


def log_request(method: str, url: str, outcome: object, started: float, headers: Mapping[str, str]) -> None:
    """`outcome` is the answer's status, or the exception that came in its place."""
    milliseconds, parts = (time.monotonic() - started) * 1000, urlsplit(url)
    path = log_masker.mask(parts.path + (f"?{parts.query}" if parts.query else ""))
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    if isinstance(outcome, BaseException):
        outcome = f"no answer ({type(outcome).__name__})"
    log.debug("%s", f"{method} {url} {outcome} {milliseconds:.0f}ms {request_id(headers)}".rstrip())


async def logged(request: "ClientRequest", send: "ClientHandlerType") -> "ClientResponse":
    """An aiohttp middleware that logs each request."""
    if not log_masker.started:
        return await send(request)
    method, url, started = request.method, str(request.url), time.monotonic()
    try:
        response = await send(request)
    except BaseException as error:
        log_request(method, url, error, started, {})
        raise
    log_request(method, url, response.status, started, response.headers)
    return response


def log_requests_of(session: "Session") -> None:
    """The same for a session of requests. Its own hooks would miss a request that gets no answer."""
    for adapter in set(session.adapters.values()) if log_masker.started else ():

        def send(request: "PreparedRequest", _send: Any = adapter.send, **options: Any) -> "Response":
            method, url, started = request.method or "", request.url or "", time.monotonic()
            try:
                response: Response = _send(request, **options)
            except Exception as error:
                log_request(method, url, error, started, {})
                raise
            log_request(method, url, response.status_code, started, response.headers)
            return response

        adapter.send = send  # type: ignore[assignment,method-assign]
