"""Software configs and deployments, as Heat's API has them."""

import time
import uuid
from dataclasses import dataclass, field

from setpoint.model.values import Json


@dataclass(slots=True, kw_only=True)
class SoftwareRecord:
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    project_id: str
    created_at: float = field(default_factory=time.time)
    made_by: str | None = None
    """The name of the resource whose record it is. None for one that was made through the API."""


@dataclass(slots=True, kw_only=True)
class Config(SoftwareRecord):
    name: str | None = None
    group: str | None = None
    config: Json = None
    inputs: list[Json] = field(default_factory=list)
    outputs: list[Json] = field(default_factory=list)
    options: Json = None


@dataclass(slots=True, kw_only=True)
class Deployment(SoftwareRecord):
    server_id: str
    config_id: str
    input_values: Json = None
    output_values: Json = None
    action: str | None = None
    status: str | None = None
    status_reason: str | None = None
    stack_user_project_id: str | None = None
    updated_at: float | None = None
