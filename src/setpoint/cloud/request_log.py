"""The log of requests that `--debug` shows. It has no headers and no bodies, which may hold any secret."""

import logging
import re
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from setpoint.cloud.errors import request_id

if TYPE_CHECKING:
    from aiohttp import ClientHandlerType, ClientRequest, ClientResponse

log = logging.getLogger("setpoint.requests")


def log_request(method: str, url: str, outcome: object, seconds: float, headers: Mapping[str, str]) -> None:
    """`outcome` is the answer's status, or why there was none."""
    url = re.sub(r"(?<=://)[^/]*@", "", url, count=1)
    log.debug("%s", f"{method} {url} {outcome} {seconds * 1000:.0f}ms {request_id(headers)}".rstrip())


async def logged(request: "ClientRequest", send: "ClientHandlerType") -> "ClientResponse":
    """An aiohttp middleware that logs each request."""
    if not log.isEnabledFor(logging.DEBUG):
        return await send(request)
    method, url, started = request.method, str(request.url), time.monotonic()
    try:
        response = await send(request)
    except BaseException as error:
        outcome = f"no answer ({type(error).__name__})"
        log_request(method, url, outcome, time.monotonic() - started, {})
        raise
    log_request(method, url, response.status, time.monotonic() - started, response.headers)
    return response
