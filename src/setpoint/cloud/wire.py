"""One attempt at a request over HTTP, and what its outcome means."""

import json

import aiohttp
from yarl import URL

from setpoint.cloud.absence import is_from_gateway
from setpoint.cloud.errors import error_from, one_line, request_id
from setpoint.cloud.identity import USER_AGENT, Token
from setpoint.cloud.pace import RequestPace
from setpoint.cloud.request import NotSent, Request
from setpoint.cloud.request_log import logged
from setpoint.model.cloud import Answer, CloudError, NoAnswer
from setpoint.model.values import Json

# Below the five seconds after which Apache closes an idle connection, perhaps just as a request is written.
KEEP_ALIVE = 4


class Wire:
    def __init__(self, pace: RequestPace) -> None:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE),
            timeout=aiohttp.ClientTimeout(total=pace.timeout, sock_connect=pace.connect_timeout),
            headers={"User-Agent": USER_AGENT, "Accept": "application/json"},
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(_never_resend, logged),
        )

    async def close(self) -> None:
        await self._session.close()

    async def attempt(self, request: Request, token: Token) -> tuple[Json, CloudError | None, str | None]:
        """Send the request once. Returns the answer or the error, and the `Retry-After` header."""
        # With no body aiohttp would say application/octet-stream, which Nova refuses.
        labelled = {"Content-Type": "application/json"} if request.method in ("PUT", "POST") else {}
        try:
            async with self._session.request(
                request.method,
                URL(request.url, encoded=True),
                json=None if isinstance(request.body, bytes) else request.body,
                data=request.body if isinstance(request.body, bytes) else None,
                headers={**labelled, **token.headers, **request.headers},
                proxy=request.endpoint.proxy,
                ssl=request.endpoint.tls,
                # A redirect could carry the token to another host.
                allow_redirects=False,
            ) as response:
                body = await response.read()
        except (aiohttp.ClientError, TimeoutError, _Dropped) as cause:
            return None, _explain(request, cause), None
        if response.status == 404 and is_from_gateway(request, response.headers, body):
            where = f"the {request.service} service at {request.endpoint.root}"
            return None, CloudError(f"Cannot reach {where}: something in front of it answered 404"), None
        # Version documents come with 300, "multiple choices".
        if response.status > 300 or (response.status == 300 and request.changes):
            error = error_from(request.service, response.status, response.headers, body)
            return None, error, response.headers.get("Retry-After")
        if request.raw:
            return Answer(response.status, response.headers, body), None, None
        try:
            return json.loads(body) if body.strip() else None, None, None
        except ValueError:
            # Nova and Cinder acknowledge some actions with a line of plain text.
            if response.status == 202 and "json" not in response.content_type:
                return None, None, None
            message = f"The answer of the {request.service} service is not JSON"
            return None, NoAnswer(message, response.status, "", request_id(response.headers)), None


class _Dropped(Exception):
    """The connection broke after it had been opened."""


async def _never_resend(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Stop aiohttp from repeating a PUT or DELETE after a dropped connection, which may be unsafe."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as cause:
        raise _Dropped from cause


def _explain(request: Request, cause: Exception) -> CloudError:
    where = f"the {request.service} service at {request.endpoint.root}"
    if isinstance(cause, aiohttp.ClientSSLError):
        return CloudError(f"Cannot reach {where} securely: {one_line(str(cause.__cause__ or cause))}")
    if isinstance(cause, aiohttp.ClientConnectorError):
        return NotSent(f"Cannot reach {where}: {one_line(cause.strerror or 'no connection')}")
    if isinstance(cause, aiohttp.ConnectionTimeoutError):
        return NotSent(f"Cannot reach {where}: the connection timed out")
    if isinstance(cause, aiohttp.ClientHttpProxyError):
        return NotSent(f"Cannot reach {where}: the proxy answered {cause.status}")
    if isinstance(cause, aiohttp.InvalidURL | aiohttp.NonHttpUrlClientError):
        return CloudError(f"Cannot reach {where}: its address, or the proxy's, is not valid")
    reason = "the request timed out" if isinstance(cause, TimeoutError) else "the connection was lost"
    return NoAnswer(f"No answer from {where}: {reason}")
