"""Just enough of Zaqar for a guest's client to take its metadata and post its signal. No queue exists there.

Zaqar itself would want a Keystone user for each guest. The token says whose queue is meant.
"""

import re
import uuid
from collections.abc import Sequence

from setpoint.api.bodies import read_signal
from setpoint.api.errors import bad_request
from setpoint.model.callbacks import QUEUES_PATH
from setpoint.model.values import Json, select

MESSAGES = re.compile(rf"{QUEUES_PATH}/v(?:1\.1|2)/queues/([\w-]+)/messages")
_TTL = 3600
_MOST = 20


def popped(metadata: Json) -> Json:
    """The queue always has one message: the metadata as it is now."""
    return {"messages": [{"id": uuid.uuid4().hex, "ttl": _TTL, "age": 0, "body": metadata}]}


def bodies(content: bytes) -> Sequence[Json]:
    messages = select(read_signal(content), ["messages"])
    if not isinstance(messages, list) or not 0 < len(messages) <= _MOST:
        raise bad_request(f"The body must have a list of 1 to {_MOST} messages.")
    if not all(isinstance(each, dict) and "body" in each for each in messages):
        raise bad_request("Each message must have a body.")
    return [each["body"] for each in messages]
