"""One request to a service of the cloud."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from setpoint.cloud.endpoints import Endpoint
from setpoint.model.removals import Removal
from setpoint.model.values import Json


@dataclass(frozen=True, repr=False)
class Request:
    service: str
    endpoint: Endpoint
    method: str
    url: str
    """The full URL, already percent-encoded."""
    body: Json = None
    headers: Mapping[str, str] = field(default_factory=dict)
    changes: bool = False
    removal: Removal | None = None
    repeatable: bool = True
    raw: bool = False
    """Whether to return the whole `Answer` instead of its JSON."""
