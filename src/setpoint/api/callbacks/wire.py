"""Requests and replies apart from any web framework, since the command line has none of the service's."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import parse_qsl

from setpoint.api.errors import Refused
from setpoint.api.fields import TOO_DEEP, is_too_deep
from setpoint.model.orders import Order
from setpoint.model.values import Json

MOST_BYTES = 2**20


class Refusal(Refused):
    """Of a guest's request, or of a signal's body."""


def denied(status: int = 403) -> Refusal:
    """The same whether the credential is wrong, revoked or another resource's."""
    return Refusal(status, "The credential is not valid for this.")


def too_large() -> Refusal:
    return Refusal(413, f"The body is over the limit of {MOST_BYTES:,} bytes.")


@dataclass(frozen=True)
class Request:
    method: str
    origin: str
    """The scheme and the host, as the client gave them."""
    prefix: str
    """The path of the app's own URL, if the request began with it."""
    path: str
    """Decoded, and without the prefix."""
    query: str
    headers: Mapping[str, str]
    """By their names in lower case."""
    body: bytes = b""

    @classmethod
    def under(
        cls, prefix: str, method: str, scheme: str, path: str, query: str, headers: Mapping[str, str]
    ) -> "Request":
        """A proxy may or may not have taken the prefix off."""
        prefix = prefix if path.startswith(f"{prefix}/") else ""
        origin = f"{scheme}://{headers.get('host', '')}"
        return cls(method, origin, prefix, path.removeprefix(prefix), query, headers)

    @cached_property
    def parameters(self) -> dict[str, str]:
        return dict(parse_qsl(self.query, keep_blank_values=True))

    def json(self) -> Json:
        """Whatever its content type says, since `cfn-signal` sends none."""
        return read_signal(self.body)


def read_signal(content: bytes) -> Json:
    """None if it is empty."""
    if len(content) > MOST_BYTES:
        raise too_large()
    try:
        value = json.loads(content, parse_constant=int) if content.strip() else None
    except json.JSONDecodeError as error:
        raise Refusal(400, f"The body is not valid JSON: {error.msg}, at line {error.lineno}.") from None
    except (ValueError, RecursionError):
        raise Refusal(400, "The body is not valid JSON.") from None
    if is_too_deep(value):
        raise Refusal(400, TOO_DEEP)
    return value


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    headers: Mapping[str, str] = field(default_factory=dict)
    order: Order | None = None
    """One that the request has stored, and that somebody must now carry out."""

    @classmethod
    def of(cls, content: Json, status: int = 200, **headers: str) -> "Reply":
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return cls(status, json.dumps(content).encode(), {"Content-Type": "application/json", **named})

    @classmethod
    def refusing(cls, refused: Refused) -> "Reply":
        return cls.of(refused.body, refused.status)
