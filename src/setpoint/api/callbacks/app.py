"""Which requests are a guest's, whose they are, and what they get."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from urllib.parse import unquote, urlsplit

from setpoint.api.callbacks import cloud_formation, login
from setpoint.api.callbacks.signatures import equal
from setpoint.api.callbacks.wire import Refusal, Reply, Request, denied
from setpoint.engine.operations.guests import Addressee
from setpoint.model.callbacks import LOGIN_PATH, TOKEN_PREFIX, SignalRefused
from setpoint.model.resource_type import TypeCatalog
from setpoint.model.values import Json
from setpoint.store.errors import StoreError
from setpoint.store.store import Store

log = logging.getLogger(__name__)

_SIGNED = re.compile(r"/v1/(signal|waitcondition|metadata)/(arn:.*)", re.DOTALL)
_NATIVE = re.compile(r"/v1/([^/]+)/stacks/([^/]+/[^/]+)/resources/([^/]+)/(signal|metadata)")

Handler = Callable[[Request], Reply]


class Callbacks:
    def __init__(self, store: Store, catalog: TypeCatalog, url: str) -> None:
        self._holder, self._url = partial(Addressee.with_key, store, catalog), url
        self.prefix = unquote(urlsplit(url).path)

    def route(self, request: Request) -> Handler | None:
        """None for a request that is no guest's. Its body need not have been read."""
        path = request.path.rstrip("/")
        if _SIGNED.fullmatch(path):
            return self._signed
        if path == "/v1" and (request.method == "POST" or "Action" in request.parameters):
            return partial(cloud_formation.describe, holder=self._holder)
        if path == LOGIN_PATH:
            return partial(login.version, own_url=self._url)
        if path == f"{LOGIN_PATH}/auth/tokens" and request.method == "POST":
            return partial(login.log_in, bearer=self._bearer)
        return self.native if request.headers.get("x-auth-token", "").startswith(TOKEN_PREFIX) else None

    def answer(self, handler: Handler, request: Request) -> Reply:
        """It blocks. A reply that says yes to a signal is given only once the signal is stored."""
        try:
            return handler(request)
        except Refusal as refusal:
            return Reply.refusing(refusal)
        except SignalRefused as error:
            return Reply.refusing(Refusal(400, str(error)))
        except StoreError as error:
            log.warning("A guest's request failed: %s", error)
            return Reply.refusing(Refusal(503, "The state is out of reach just now. Try again."))

    def native(self, request: Request) -> Reply:
        if (guest := self._bearer(request.headers.get("x-auth-token"))) is None:
            raise denied(401)
        given, address = guest.callback, _NATIVE.fullmatch(request.path)
        if not address or address.groups()[:3] != (given.project_id, given.stack_path, given.resource):
            raise denied()
        if address[4] == "metadata":
            return Reply.of({"metadata": _metadata(request, guest)})
        return _signal(request, guest, "")

    def _signed(self, request: Request) -> Reply:
        address, parameters = _SIGNED.fullmatch(request.path.rstrip("/")), request.parameters
        guest, round_id = self._holder(parameters.get("AWSAccessKeyId", "")), parameters.get("Round", "")
        if not (address and guest) or address[2] != guest.callback.arn:
            raise denied()
        if not equal(parameters.get("Signature"), guest.callback.signature(address[1], round_id)):
            raise denied()
        if address[1] == "metadata":
            return Reply.of(_metadata(request, guest))
        return _signal(request, guest, round_id)

    def _bearer(self, token: Json) -> Addressee | None:
        guest = (
            self._holder(token.removeprefix(TOKEN_PREFIX).partition(".")[0])
            if isinstance(token, str)
            else None
        )
        return guest if guest and equal(token, guest.callback.token) else None


def _metadata(request: Request, guest: Addressee) -> Json:
    if request.method not in ("GET", "HEAD"):
        raise Refusal(405, "Metadata is only read.")
    return guest.metadata()


def _signal(request: Request, guest: Addressee, round_id: str) -> Reply:
    if request.method not in ("POST", "PUT"):
        raise Refusal(405, "A signal is sent with POST or PUT.")
    return replace(Reply.of(None), order=guest.receive(request.json(), round_id, from_guest=True))
