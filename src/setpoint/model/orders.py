"""What a service is asked to do to a stack. An order is stored until it has been carried out."""

import time
import uuid
from dataclasses import dataclass, field
from enum import StrEnum

from setpoint.model.problems import SetpointError
from setpoint.model.values import Json


class Deed(StrEnum):
    CHANGE = "change"
    """Create, update, adopt or restore: reach a template."""
    DELETE = "delete"
    ABANDON = "abandon"
    CANCEL = "cancel"
    SUSPEND = "suspend"
    RESUME = "resume"
    CHECK = "check"
    CHECKPOINT = "checkpoint"
    DISCARD = "discard"
    """Delete a checkpoint."""
    MARK = "mark"
    SCALE = "scale"
    """Apply a scaling policy, which is the target."""


@dataclass(slots=True, kw_only=True)
class Order:
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Also that of the operation that carries it out."""
    number: int | None = None
    """Its place in the queue, once it is stored."""
    root_id: str
    stack_key: str
    deed: Deed
    target: str = ""
    """The path of the resource or nested stack that it is addressed to. Empty for the root."""
    shown: str | None = None
    """The status that its stack shows until the order has one of its own, such as `UPDATE_IN_PROGRESS`."""
    starts: int = 0
    """How many owners have begun it."""
    created_at: float = field(default_factory=time.time)
    request_id: str = ""
    signal_url: str = ""
    """Where guests reach the service that took it."""
    details: dict[str, Json] = field(default_factory=dict)
    grant: Json = None
    """What lets the service act as the user who gave it. With none, the stack's own is used."""

    @property
    def supersedes(self) -> bool:
        return not self.target and self.deed in (Deed.CHANGE, Deed.DELETE, Deed.ABANDON)


@dataclass(slots=True, kw_only=True)
class Delegation:
    """The grant of whoever last gave a stack its template. Its id is the root stack's."""

    id: str
    grant: Json


@dataclass(slots=True, kw_only=True)
class Checkpoint:
    """A template with copies of its servers' and volumes' data. Heat calls it a snapshot."""

    id: str
    name: str | None
    status: str = "IN_PROGRESS"
    reason: str = ""
    created_at: float
    bundle: Json = None
    resources: dict[str, Json] = field(default_factory=dict)
    """By path: the `kind`, the `token` of the copy and, once it is made, the `properties` to restore."""


class StackExists(SetpointError):
    pass


class TooManyStacks(SetpointError):
    pass


class InProgress(SetpointError):
    """The order has to wait for what the stack is doing now."""


class NotNow(SetpointError):
    """The order makes no sense in the stack's present state."""
