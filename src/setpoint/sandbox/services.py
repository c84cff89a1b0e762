"""Takes a request to the service that owns it: authentication, microversion, transaction, error body."""

import json
import logging
import re
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from setpoint.sandbox import (
    aodh,
    barbican,
    cinder,
    designate,
    glance,
    keystone,
    neutron,
    nova,
    octavia,
    placement,
    swift,
)
from setpoint.sandbox.core.api import Call, Refusal, Reply, Service
from setpoint.sandbox.core.cloud import Cloud, new_id

CATALOG: tuple[Service, ...] = tuple(
    module.SERVICE
    for module in (
        keystone,
        glance,
        neutron,
        nova,
        cinder,
        placement,
        octavia,
        designate,
        barbican,
        swift,
        aodh,
    )
)
SERVICES = {service.name: service for service in CATALOG}
QUESTIONS = re.compile(r"/auth/tokens|/servers/[^/]+/remote-consoles")
OBJECT_ID = re.compile(r"(?<=/)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}(?=/|$)")
CONSOLE_ACTION = re.compile(rb'\s*\{\s*"os-get\w*Console')


@dataclass
class Request:
    """An entry of the request log."""

    method: str
    service: str
    """`identity`, `image`, `network`, `compute` or `volume`."""
    path: str
    """From the versioned root, such as `/servers/ID`."""
    query: dict[str, list[str]]
    status: int | None = None
    """None until the reply is known, and for good if the cloud never saw the request."""
    changes: bool = False
    """Whether it asks for a change. A login or a request for a console URL does not."""
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Names are in lower case."""
    content: bytes = field(default=b"", repr=False)
    versioned: bool = field(default=True, repr=False)
    id: str = field(default_factory=lambda: f"req-{new_id()}", repr=False, compare=False)
    fault: str = field(default="", repr=False, compare=False)
    """The effect of the injected fault that struck it."""
    answer_bytes: int = field(default=0, repr=False, compare=False)
    """The size of the answer, if that is JSON."""

    @property
    def body(self) -> Any:
        if (
            self.service == swift.SERVICE.name
            or self.headers.get("content-type") == "application/octet-stream"
        ):
            return self.content
        return json.loads(self.content) if self.content else None


def parse(
    method: str, url_path: str, query: dict[str, list[str]], headers: Mapping[str, str], content: bytes
) -> Request:
    name = url_path.lstrip("/").partition("/")[0]
    path = url_path.removeprefix(f"/{name}")
    if name != swift.SERVICE.name:
        path = path.rstrip("/").removesuffix(".json")
    versioned = name in SERVICES and f"{path}/".startswith(f"{SERVICES[name].root}/")
    if versioned:
        path = path.removeprefix(SERVICES[name].root)
    if name in ("volume", "compute"):
        path = re.sub(r"^/[0-9a-f]{32}(?=/|$)", "", path)
    asks = method in ("GET", "HEAD") or QUESTIONS.fullmatch(path) or CONSOLE_ACTION.match(content)
    return Request(method, name, path, query, None, not asks, headers, content, versioned)


def answer(cloud: Cloud, origin: str, request: Request, horizon: int | None = None) -> Reply:
    """Act on a request. What it changes is stored before this returns; a refusal changes nothing."""
    service = SERVICES.get(request.service)
    if service is None or (request.path and not request.versioned):
        return refuse(request, Refusal(404, "The resource could not be found."))
    root = f"{origin}/{service.name}{service.root}"
    if not request.versioned:
        old = cloud.newest.get(service.name)
        return service.versions(root) if old is None else service.versions(root, old)
    call = Call(cloud, method=request.method, origin=origin, root=root, path=request.path, horizon=horizon)
    call.query, call.headers, call.request_id, call.catalog = (
        request.query,
        request.headers,
        request.id,
        CATALOG,
    )
    headers: dict[str, str] = {}
    try:
        _admit(call, service)
        headers = _negotiate(call, service)
        if service is nova.SERVICE and "octet-stream" in request.headers.get("content-type", ""):
            raise Refusal(415, "Unsupported Content-Type")
        call.body = _body(request)
        reply = _labelled(request, _act(call, service, request.changes))
    except Refusal as refusal:
        reply = refuse(request, refusal)
        if refusal.status == 401:
            reply.headers["WWW-Authenticate"] = f'Keystone uri="{origin}/identity/v3"'
    except sqlite3.Error as error:
        reply = refuse(request, Refusal(503, f"The sandbox cannot use its file: {error}."))
    except Exception as error:
        logging.getLogger(__name__).exception("The sandbox failed on %s %s", request.method, request.path)
        reply = refuse(request, Refusal(500, f"The sandbox failed with {type(error).__name__}."))
    reply.headers |= headers
    return reply


def deny_knowing(cloud: Cloud, origin: str, request: Request) -> Reply:
    """The service's own answer, had it never heard of the first id in the path."""
    id, unknown = OBJECT_ID.findall(request.path)[0], new_id()
    reply = answer(cloud, origin, replace(request, path=request.path.replace(id, unknown)))
    if isinstance(reply.body, dict):
        reply.body = json.loads(json.dumps(reply.body).replace(unknown, id))
    return reply


def refuse(request: Request, refusal: Refusal) -> Reply:
    # Tokens are checked in front of every service, by Keystone's own middleware.
    service = keystone.SERVICE if refusal.status == 401 else SERVICES.get(request.service, keystone.SERVICE)
    return _labelled(request, Reply(refusal.status, service.error_body(refusal)))


def _admit(call: Call, service: Service) -> None:
    identity = service is keystone.SERVICE
    logging_in = identity and (call.method, call.path) == ("POST", "/auth/tokens")
    if service is swift.SERVICE:
        return  # It knows who needs no token.
    if not logging_in and (call.path or service.name not in ("identity", "compute", "volume")):
        keystone.authenticate(call, scoped=not identity)


def _body(request: Request) -> Any:
    try:
        return request.body
    except (ValueError, RecursionError):
        raise Refusal(400, "Malformed JSON in the request body.", "MalformedRequestBody") from None


def _act(call: Call, service: Service, changes: bool) -> Reply:
    store = call.cloud.store
    with store.transaction(flush=changes):
        call.cloud.catch_up()
        try:
            with store.attempt():
                return service.routes.dispatch(call)
        except Refusal as refusal:
            # Raised outside the transaction, so that the transitions that just ended stay ended.
            refused = refusal
    raise refused


def _negotiate(call: Call, service: Service) -> dict[str, str]:
    """Set the call's microversion, and return the headers that confirm it."""
    if service.microversions is None:
        return {}
    major, lowest, highest = service.microversions
    highest = call.cloud.newest.get(service.name, highest)
    named = re.search(rf"(?:^|,)\s*{service.name} +([^,\s]+)", call.headers.get("openstack-api-version", ""))
    legacy = call.headers.get("x-openstack-nova-api-version") if service.name == "compute" else None
    asked = named[1] if named else legacy or f"{major}.{lowest}"
    parts = re.fullmatch(r"(\d{1,4})\.(\d{1,4})", f"{major}.{highest}" if asked == "latest" else asked)
    if parts is None:
        raise Refusal(400, f"API Version String {asked} is of invalid format.")
    if int(parts[1]) != major or not lowest <= int(parts[2]) <= highest:
        offer = f"Minimum is {major}.{lowest} and maximum is {major}.{highest}."
        raise Refusal(406, f"Version {asked} is not supported by the API. {offer}")
    call.version = int(parts[2])
    headers = {"OpenStack-API-Version": f"{service.name} {parts[0]}", "Vary": "OpenStack-API-Version"}
    return headers | ({"X-OpenStack-Nova-API-Version": parts[0]} if service.name == "compute" else {})


def _labelled(request: Request, reply: Reply) -> Reply:
    reply.headers["x-openstack-request-id"] = request.id
    if request.service in ("compute", "volume"):
        reply.headers["x-compute-request-id"] = request.id
    return reply
