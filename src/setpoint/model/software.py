"""Software configs and deployments, as Heat's API has them."""

import time
import uuid
from collections.abc import Set
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from setpoint.model.steps import State
from setpoint.model.values import Json


@dataclass(slots=True, kw_only=True)
class SoftwareRecord:
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    project_id: str
    created_at: float = field(default_factory=time.time)
    made_by: str | None = None
    """The name of the resource that the record stands for. None if it was made through the API."""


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


class SoftwareTypes(Protocol):
    """The resource types whose instances are also records of the software API."""

    @property
    def config_kinds(self) -> Set[str]: ...
    @property
    def deployment_kinds(self) -> Set[str]: ...

    def config(self, state: State) -> dict[str, Json]:
        """The fields of a config resource's `Config`."""

    def derived_config(self, state: State) -> dict[str, Json]:
        """The fields of the `Config` that a deployment resource last gave its server."""

    def deployment(self, state: State, *, waiting: bool) -> dict[str, Json]:
        """The fields of a deployment resource's `Deployment`."""

    def as_state(self, config: Config) -> State:
        """A config that was made through the API, in the form of a config resource."""


@runtime_checkable
class MetadataPublisher(Protocol):
    """What the engine's `Context` also offers, for a type that adds to a server's metadata."""

    async def publish(self, server: State) -> None:
        """Bring the server's `polled_copy`, if it has one, up to date with what has been saved."""
