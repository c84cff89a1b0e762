"""One attempt at a request over HTTP, and what its outcome means."""

import json

import aiohttp
from yarl import URL

from setpoint.cloud.absence import is_from_gateway
from setpoint.cloud.errors import error_from, is_marked, one_line, request_id, without
from setpoint.cloud.identity import USER_AGENT
from setpoint.cloud.pace import RequestPace
from setpoint.cloud.request import Request
from setpoint.cloud.request_log import logged
from setpoint.cloud.tokens import Token
from setpoint.model.cloud import Answer, CloudError, NoAnswer, Unavailable
from setpoint.model.values import Json

# Below the five seconds after which Apache closes an idle connection, perhaps just as a request is written.
KEEP_ALIVE = 4


class Wire:
    def __init__(self, pace: RequestPace) -> None:
        self._pace = pace
        self._marking: set[str] = set()
        """The services whose answers have had request ids."""
        self._short_timeout = aiohttp.ClientTimeout(
            total=pace.timeout, sock_connect=pace.connect_timeout, sock_read=pace.read_timeout
        )
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE),
            timeout=aiohttp.ClientTimeout(total=pace.timeout, sock_connect=pace.connect_timeout),
            headers={"User-Agent": USER_AGENT, "Accept": "application/json"},
            cookie_jar=aiohttp.DummyCookieJar(),
            middlewares=(_never_resend, logged),
        )

    async def close(self) -> None:
        await self._session.close()

    async def attempt(
        self, request: Request, token: Token, may_be_slow: bool
    ) -> tuple[Json, CloudError | None, float]:
        """Send the request once. Returns the answer or the error, and the seconds of `Retry-After`."""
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
                timeout=self._session.timeout if may_be_slow else self._short_timeout,
            ) as response:
                body = await response.read()
        except (aiohttp.ClientError, TimeoutError, _Dropped) as cause:
            return None, _explain(request, cause), 0
        root, status, headers = request.endpoint.root, response.status, response.headers
        where = f"the {request.service} service at {root}"
        if status == 404 and is_from_gateway(request, headers, body):
            return None, CloudError(f"Cannot reach {where}: something in front of it answered 404"), 0
        # Version documents come with 300, "multiple choices".
        if status > 300 or (status == 300 and request.changes):
            error = error_from(
                request.service, status, headers, body, root, sent_body=request.body is not None
            )
            return (
                None,
                without(error, token.headers.values()),
                self._pace.asked_for(headers.get("Retry-After")),
            )
        if self._is_from_another(request, response):
            message = f"The answer of {where} is not its own. It may be the page of something in front of it"
            return None, NoAnswer(message, status), 0
        if request.raw:
            return Answer(status, headers, body), None, 0
        # An empty page must not pass for an object that is absent.
        is_due = request.method == "GET" and status == 200 and not request_id(headers)
        try:
            return json.loads(body) if body.strip() or is_due else None, None, 0
        except ValueError:
            # Nova and Cinder acknowledge some actions with a line of plain text.
            if status == 202 and "json" not in response.content_type:
                return None, None, 0
            message = f"The answer of {where} is not JSON. It may be the page of something in front of it"
            return None, NoAnswer(message, status, "", request_id(headers)), 0

    def _is_from_another(self, request: Request, response: aiohttp.ClientResponse) -> bool:
        """Whether a success is a gateway's, such as its page for maintenance, so that nothing was done.

        It is if it lacks the request id that the service has given before. A proxy may strip all of those,
        so otherwise only a web page counts.
        """
        if is_marked(response.headers):
            self._marking.add(request.service)
            return False
        is_for_versions = len(request.url.rstrip("/")) <= len(request.endpoint.root)
        is_page = response.status == 200 and response.content_type == "text/html"
        return is_page or (request.service in self._marking and not is_for_versions)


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
        return Unavailable(f"Cannot reach {where}: {one_line(cause.strerror or 'no connection')}")
    if isinstance(cause, aiohttp.ConnectionTimeoutError):
        return Unavailable(f"Cannot reach {where}: the connection timed out")
    if isinstance(cause, aiohttp.ClientHttpProxyError):
        kind = Unavailable if cause.status == 429 or cause.status >= 500 else CloudError
        return kind(f"Cannot reach {where}: the proxy answered {cause.status}")
    if isinstance(cause, aiohttp.InvalidURL | aiohttp.NonHttpUrlClientError):
        return CloudError(f"Cannot reach {where}: its address, or the proxy's, is not valid")
    if isinstance(cause, TimeoutError):
        return NoAnswer(
            f"No answer from {where}: the request timed out (api_timeout in clouds.yaml sets the limit)"
        )
    return NoAnswer(f"No answer from {where}: the connection was lost")
