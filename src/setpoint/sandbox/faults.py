"""Faults that a test injects between a client and the cloud."""

from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal, TypeAlias

from setpoint.sandbox.services import OBJECT_ID, Request

Effect: TypeAlias = Literal[
    "throttle",
    "error_before",
    "error_after",
    "hang_before",
    "hang_after",
    "drop_before",
    "drop_after",
    "land_later",
    "expire_token",
    "lag",
    "gateway_404",
    "false_404",
]
"""`before` and `after` say whether the cloud has acted when the fault strikes.

`gateway_404` is the page of a proxy that has lost its route. `false_404` is what the service itself says of
an id that it does not know, and strikes only a path that has one.
"""


@dataclass
class Fault:
    effect: Effect
    service: str | None = None
    method: str | None = None
    path: str = "*"
    """A shell-style pattern for the whole path, such as `/servers/*/action`."""
    count: int = 1
    skip: int = 0
    """How many matching requests pass first."""
    status: int = 503
    retry_after: int = 0
    horizon: int = 0
    hits: int = 0

    def strikes(self, request: Request) -> bool:
        """Whether it takes this request, which then counts against it."""
        if self.hits >= self.count or not self._matches(request):
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.hits += 1
        return True

    def _matches(self, request: Request) -> bool:
        # A fault that names no service leaves logins and version discovery alone.
        if self.service is None and (request.service == "identity" or not request.path):
            return False
        if self.effect == "false_404" and not OBJECT_ID.search(request.path):
            return False
        return (
            self.service in (None, request.service)
            and (self.method or ("GET" if self.effect == "lag" else request.method)) == request.method
            and fnmatchcase(request.path, self.path)
        )
