"""How much a stack and a project may keep in the state."""

import json
from dataclasses import dataclass

from setpoint.model.problems import SetpointError
from setpoint.model.values import Json

STACK_BYTES = 512 * 2**20
SMALL = 4096
"""A record of up to this size, such as a key or a guest's answer, is stored even in a full stack."""
_encode = json.JSONEncoder(separators=(",", ":"), default=str).encode


@dataclass(frozen=True)
class StateLimits:
    """Limits on stored bytes. The defaults are those of the command line, where a project has no limit."""

    stack_bytes: int = STACK_BYTES
    project_bytes: int | None = None
    stacks_per_project: int = 1


class StateFull(SetpointError):
    """A stack or a project would hold more than it may."""


def stored_size(value: Json) -> int:
    """About how many bytes the value takes once it is encrypted."""
    return len(_encode(value)) * 4 // 3


def shown_size(count: int) -> str:
    return f"{count >> 20:,} MiB" if count % 2**20 == 0 else f"{count:,} bytes"
