"""Requests, replies, refusals and routes, free of any HTTP library."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from urllib.parse import unquote

from setpoint.sandbox.core.cloud import Cloud
from setpoint.sandbox.core.store import Row


class Refusal(Exception):
    """An error reply. `kind` is the name that Neutron gives it."""

    def __init__(self, status: int, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.status, self.message, self.kind = status, message, kind


@dataclass
class Reply:
    status: int
    body: Any = None
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Call:
    """One request, as a handler sees it."""

    cloud: Cloud
    project_id: str = ""
    user_id: str = ""
    admin: bool = False
    method: str = ""
    origin: str = ""
    """The scheme, host and port at which the client reached the sandbox."""
    root: str = ""
    """The URL of the service's versioned root."""
    path: str = ""
    query: Mapping[str, list[str]] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Any = None
    version: int = 0
    """The minor part of the microversion."""
    horizon: int | None = None
    """A lagging listing leaves out objects that are newer than this."""
    request_id: str = ""
    catalog: Sequence["Service"] = ()
    """Every service of the cloud."""

    def param(self, name: str) -> str | None:
        return self.query[name][-1] if name in self.query else None

    def flag(self, name: str) -> bool:
        return (self.param(name) or "no").lower() in ("1", "t", "true", "on", "y", "yes")

    def owns(self, row: Row) -> bool:
        return self.admin or row["project_id"] == self.project_id

    def require_admin(self, rule: str) -> None:
        if not self.admin:
            raise Refusal(403, f"Policy doesn't allow {rule} to be performed.", "PolicyNotAuthorized")

    def section(self, name: str) -> Row:
        """The object that the body holds under `name`."""
        if not isinstance(self.body, dict) or not isinstance(self.body.get(name), dict):
            raise Refusal(400, f"The request body needs an object named '{name}'.")
        return dict(self.body[name])

    def notice(self, row: Row) -> None:
        if self.method == "GET":
            self.cloud.schedule.notice(row["id"])


def as_service(cloud: Cloud, project_id: str, user_id: str = "") -> Call:
    """One service acting on another for a project, with an administrator's rights."""
    return Call(cloud, project_id, user_id, admin=True)


Handler: TypeAlias = Callable[..., Reply | Row]
"""Takes the call, then the parts of the path that `{}` stands for. A bare object means status 200."""


class Routes:
    def __init__(self) -> None:
        self._routes: dict[str, list[tuple[re.Pattern[str], str, Handler]]] = {}

    def __call__(self, method: str, pattern: str) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            expression = re.compile(re.escape(pattern).replace(r"\{\}", "([^/]+)"))
            routes = self._routes.setdefault(_head(pattern), [])
            # A fixed path, such as /servers/detail, wins over /servers/{}.
            routes.insert(len(routes) if "{}" in pattern else 0, (expression, method, handler))
            return handler

        return register

    def dispatch(self, call: Call) -> Reply:
        known = False
        for expression, method, handler in self._routes.get(_head(call.path), []):
            if match := expression.fullmatch(call.path):
                known = True
                if method == call.method:
                    result = handler(call, *map(unquote, match.groups()))
                    return result if isinstance(result, Reply) else Reply(200, result)
        if known:
            raise Refusal(405, f"{call.method} is not allowed on this resource.", "HTTPMethodNotAllowed")
        raise Refusal(404, "The resource could not be found.", "HTTPNotFound")


def _head(path: str) -> str:
    return path.lstrip("/").partition("/")[0]


@dataclass(frozen=True)
class Service:
    """One API, served under `/NAME/ROOT`."""

    name: str
    root: str
    catalog: Mapping[str, tuple[str, str]]
    """For each service type, its name in the catalog and what follows `/NAME` in its URL."""
    routes: Routes
    versions: Callable[..., Reply]
    """The discovery document, given the URL of the versioned root, and the newest version if it is old."""
    error_body: Callable[[Refusal], Row | bytes]
    microversions: tuple[int, int, int] | None = None
    """The major version, and the lowest and highest minor ones."""


def fault_body(refusal: Refusal) -> Row:
    """An error as Nova and Cinder write it."""
    names = {
        400: "badRequest",
        403: "forbidden",
        404: "itemNotFound",
        405: "badMethod",
        409: "conflictingRequest",
        413: "overLimit",
        429: "overLimit",
        501: "notImplemented",
        503: "serviceUnavailable",
    }
    return {names.get(refusal.status, "computeFault"): {"code": refusal.status, "message": refusal.message}}


def links(call: Call, path: str) -> list[Row]:
    bookmark = call.root.rpartition("/")[0]
    return [{"rel": "self", "href": call.root + path}, {"rel": "bookmark", "href": bookmark + path}]
