"""Faults that a test injects between a client and the cloud."""

import time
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
    "outage",
]
"""`before` and `after` say whether the cloud has acted when the fault strikes.

`gateway_404` is the page of a proxy that has lost its route. `false_404` is what the service itself says of
an id that it does not know, and strikes only a path that has one.

`outage` begins at a request that matches, and strikes all that follow to its service, or to every service,
for `seconds`. Its `status` 0 refuses connections, and 502 is a proxy's page.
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
    seconds: float = 0
    hits: int = 0
    ends_at: float = 0

    def strikes(self, request: Request) -> bool:
        """Whether it takes this request, which then counts against it."""
        if self.ends_at:
            is_struck = time.monotonic() < self.ends_at and self.service in (None, request.service)
            self.hits += is_struck
            return is_struck
        if self.hits >= self.count or not self._matches(request):
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.hits += 1
        if self.effect == "outage":
            self.ends_at = time.monotonic() + self.seconds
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
