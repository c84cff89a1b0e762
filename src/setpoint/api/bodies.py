"""Reading request bodies within a limit, and writing JSON. Heat's API and the callback app share these."""

import json

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from setpoint.api.errors import Refused, bad_request
from setpoint.api.fields import TOO_DEEP, is_too_deep
from setpoint.model.values import Json

MAX_SIGNAL_BYTES = 2**20


class JsonResponse(Response):
    media_type = "application/json"

    def render(self, content: Json) -> bytes:
        """Encode all that a template may hold, even infinity or half a surrogate pair, unlike Starlette."""
        return json.dumps(content, separators=(",", ":")).encode()


async def read_body(request: Request, most: int, too_large: Refused) -> bytes:
    content = bytearray()
    try:
        async for chunk in request.stream():
            content += chunk
            if len(content) > most:
                raise too_large
    except ClientDisconnect:
        raise bad_request("The body was cut short.") from None
    return bytes(content)


def signal_too_large() -> Refused:
    return Refused(413, f"The body is over the limit of {MAX_SIGNAL_BYTES:,} bytes.")


def read_signal(content: bytes) -> Json:
    """A signal's body as JSON, or None if it is empty. No content type is needed: `cfn-signal` sends none."""
    if len(content) > MAX_SIGNAL_BYTES:
        raise signal_too_large()
    try:
        value = json.loads(content, parse_constant=int) if content.strip() else None
    except json.JSONDecodeError as error:
        raise bad_request(f"The body is not valid JSON: {error.msg}, at line {error.lineno}.") from None
    except UnicodeDecodeError:
        raise bad_request("The body is not UTF-8 text.") from None
    except (ValueError, RecursionError):
        raise bad_request("The body is not valid JSON.") from None
    if is_too_deep(value):
        raise bad_request(TOO_DEEP)
    return value
