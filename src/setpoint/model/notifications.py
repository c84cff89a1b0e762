"""A notification for billing and audit. It is stored with the change that it tells of, and sent later."""

import time
import uuid
from dataclasses import dataclass, field

from setpoint.model.values import Json


@dataclass(slots=True, kw_only=True)
class Notification:
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    time: float = field(default_factory=time.time)
    event_type: str
    payload: dict[str, Json]
    context: dict[str, Json]
    """Who asked for the change, and in which request."""
