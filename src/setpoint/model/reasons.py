"""Why a stack or a resource has its status, as a code with data, so that no reader parses a sentence."""

from dataclasses import dataclass, field
from enum import StrEnum


class ReasonCode(StrEnum):
    STARTED = "started"
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"
    """The operation was stopped before it had finished, and can be resumed."""
    SUPERSEDED = "superseded"
    """Interrupted for a newer operation."""
    RESOURCE_FAILED = "resource_failed"
    """A stack's resource failed. The data has its `path`, and the `type` and `message` of its error."""


INTERRUPTIONS = (ReasonCode.INTERRUPTED, ReasonCode.SUPERSEDED)


@dataclass(frozen=True)
class Reason:
    """Why a status was set. `message` is for people; a front door may reword it from `code` and `data`."""

    message: str
    code: ReasonCode | None = None
    data: dict[str, str] = field(default_factory=dict)

    @classmethod
    def interrupted(cls, why: str) -> "Reason":
        return cls(f"Interrupted: {why}", ReasonCode.INTERRUPTED)


STARTED = Reason("Started", ReasonCode.STARTED)
COMPLETED = Reason("Done", ReasonCode.COMPLETED)
CANCELLED = Reason("Cancelled", ReasonCode.CANCELLED)
SUPERSEDED = Reason("Interrupted: a newer operation has taken over", ReasonCode.SUPERSEDED)
OWNER_DIED = Reason.interrupted("the process that was running it ended")
