"""The ASGI app that authenticates guests, takes their signals and serves their metadata."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from setpoint.api.bodies import MAX_SIGNAL_BYTES, JsonResponse, read_body, read_signal, signal_too_large
from setpoint.api.callbacks import cloud_formation, login, queues
from setpoint.api.callbacks.signatures import denied, equal, is_signed_by_heats_key, route_path
from setpoint.api.errors import Refused, bad_request
from setpoint.engine.guests.signals import Authorise, SignalTarget
from setpoint.model.callbacks import LOGIN_PATH, TOKEN_PREFIX, SignalRefused
from setpoint.model.cloud import CloudError
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.values import Json
from setpoint.store.errors import StoreError
from setpoint.store.store import Store

if TYPE_CHECKING:  # It needs the extra `server`.
    from setpoint.cloud.tenants import Caller

log = logging.getLogger(__name__)

_SIGNED = re.compile(r"/v1/(signal|waitcondition|metadata)/(arn:.*)", re.DOTALL)
_NATIVE = re.compile(r"/v1/([^/]+)/stacks/([^/]+/[^/]+)/resources/([^/]+)/(signal|metadata)")

Handler = Callable[[Request, bytes], Response]
"""Takes a request and its body. It runs in a thread, since it uses the store."""


class Callbacks:
    def __init__(
        self,
        store: Store,
        catalog: TypeCatalog,
        url: str,
        *,
        fallback: ASGIApp | None = None,
        notify: Callable[[], Awaitable[None]] | None = None,
        authorise: Authorise | None = None,
        identify: Callable[[str], Awaitable["Caller | None"]] | None = None,
    ) -> None:
        """`fallback` gets the requests that are not from guests. `notify` is called after each signal.

        `identify` validates the Keystone tokens of the guests of stacks that were taken over from Heat.
        """
        self._of_heat_user = partial(SignalTarget.of_heat_user, store, catalog)
        self._authorise, self._identify = authorise, identify
        self._by_key, self._url = partial(SignalTarget.with_key, store, catalog), url
        self._prefix = unquote(urlsplit(url).path)
        self._fallback, self._notify = fallback, notify

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A proxy may or may not have removed the prefix.
        root_path = self._prefix if scope["path"].startswith(f"{self._prefix}/") else ""
        request = Request({**scope, "root_path": root_path}, receive)
        handler = self._route(request) or await self._route_heat_user(request)
        app = self._fallback if handler is None else None
        await (app or await _respond(handler or self._native, request))(scope, receive, send)

    def _route(self, request: Request) -> Handler | None:
        """The handler for a guest's request, or None. On paths that users share, the token decides."""
        path = route_path(request).rstrip("/")
        if _SIGNED.fullmatch(path):
            return self._signed
        if path == "/v1" and (request.method == "POST" or "Action" in request.query_params):
            return partial(cloud_formation.describe, by_key=self._by_key)
        if path == LOGIN_PATH:
            return partial(login.version, own_url=self._url)
        if path == f"{LOGIN_PATH}/auth/tokens" and request.method == "POST":
            return partial(login.log_in, by_token=self._by_token)
        if queues.MESSAGES.fullmatch(path):
            return self._queue
        return self._native if request.headers.get("x-auth-token", "").startswith(TOKEN_PREFIX) else None

    async def _route_heat_user(self, request: Request) -> Handler | None:
        """The handler for a user that Heat made for the very resource which the path names, or None."""
        address, token = _NATIVE.fullmatch(route_path(request)), request.headers.get("x-auth-token")
        if not (address and token and self._identify) or "\0" in address[0]:
            return None
        try:
            guests = await asyncio.to_thread(self._of_heat_user, address[2].partition("/")[2], address[3])
            caller = await self._identify(token) if guests else None
        except (StoreError, CloudError):
            return None  # The users' API meets the same trouble, and words it.
        guest = guests.get(caller.login.user_id) if caller and caller.login.project_id == address[1] else None
        return partial(self._serve, guest, address[4]) if guest else None

    def _native(self, request: Request, body: bytes) -> Response:
        if (guest := self._by_token(request.headers.get("x-auth-token"))) is None:
            raise denied(401)
        given, address = guest.callback, _NATIVE.fullmatch(route_path(request))
        if not address or address.groups()[:3] != (given.project_id, given.stack_path, given.resource):
            raise denied()
        return self._serve(guest, address[4], request, body)

    def _serve(self, guest: SignalTarget, purpose: str, request: Request, body: bytes) -> Response:
        if purpose == "metadata":
            return JsonResponse({"metadata": _metadata(request, guest)})
        return self._signal(request, body, guest, "")

    def _queue(self, request: Request, body: bytes) -> Response:
        """A deployment's queue is named after its run, so that an answer to an earlier one has no effect."""
        if (guest := self._by_token(request.headers.get("x-auth-token"))) is None:
            raise denied(401)
        if request.method == "DELETE" and "pop" in request.query_params:
            return JsonResponse(queues.popped(guest.metadata()))
        if request.method != "POST":
            raise Refused(405, "A message can only be posted or popped.")
        queue = route_path(request).rstrip("/").split("/")[-2]
        for each in queues.bodies(body):
            guest.receive(each, queue, from_guest=True, authorise=self._authorise)
        return JsonResponse({"resources": []}, 201, background=self._notify and BackgroundTask(self._notify))

    def _signed(self, request: Request, body: bytes) -> Response:
        address, parameters = _SIGNED.fullmatch(route_path(request).rstrip("/")), request.query_params
        guest, round_id = self._by_key(parameters.get("AWSAccessKeyId", "")), parameters.get("Round", "")
        if not (address and guest) or address[2] != guest.callback.arn:
            raise denied()
        is_ours = equal(parameters.get("Signature"), guest.callback.signature(address[1], round_id))
        if not is_ours and (
            address[1] == "metadata" or not is_signed_by_heats_key(request, body, parameters, guest)
        ):
            raise denied()
        if address[1] == "metadata":
            return JsonResponse(_metadata(request, guest))
        return self._signal(request, body, guest, round_id)

    def _signal(self, request: Request, body: bytes, guest: SignalTarget, round_id: str) -> Response:
        """Store the signal before answering, so that an acknowledged signal is never lost."""
        if request.method not in ("POST", "PUT"):
            raise Refused(405, "A signal is sent with POST or PUT.")
        guest.receive(read_signal(body), round_id, from_guest=True, authorise=self._authorise)
        return JsonResponse(None, background=self._notify and BackgroundTask(self._notify))

    def _by_token(self, token: Json) -> SignalTarget | None:
        if not isinstance(token, str):
            return None
        guest = self._by_key(token.removeprefix(TOKEN_PREFIX).partition(".")[0])
        return guest if guest and equal(token, guest.callback.token) else None


async def _respond(handler: Handler, request: Request) -> Response:
    try:
        body = await read_body(request, MAX_SIGNAL_BYTES, signal_too_large())
        return await asyncio.to_thread(handler, request, body)
    except Refused as error:
        refused = error
    except SignalRefused as error:
        refused = bad_request(str(error))
    except StoreError as error:
        log.warning("A guest's request failed: %s", error)
        refused = Refused(503, "The state is unavailable. Try again.")
    return JsonResponse(refused.body, refused.status)


def _metadata(request: Request, guest: SignalTarget) -> Json:
    if request.method not in ("GET", "HEAD"):
        raise Refused(405, "Metadata is read-only.")
    if guest.instance.heat_callback.only_signals:
        raise denied()
    return guest.metadata()
