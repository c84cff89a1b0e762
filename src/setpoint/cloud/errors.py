"""Turns each service's way of reporting a failure into a `CloudError`."""

import html
import json
import re
from collections.abc import Mapping

from setpoint.model.cloud import CloudError, Conflict, NoAnswer, NotFound
from setpoint.model.values import Json

LONGEST_MESSAGE = 1000
_TAIL = 300
_MESSAGE_KEYS = ("message", "faultstring", "detail", "description", "error_message", "title")
_MARKUP = re.compile(
    r"<title>[^<]*</title>|</?(?:html|head|body|h1|p|br|hr|center|address|!doctype)\b[^<>]*>", re.I
)


def one_line(text: str) -> str:
    """Text from elsewhere, made safe for a terminal and for a log."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    if len(line) <= LONGEST_MESSAGE:
        return line
    # The reason often follows the value that is quoted. Whole words are kept, so that a secret among them can
    # still be recognised, even in base64.
    head, tail = line[: LONGEST_MESSAGE - _TAIL], line[-_TAIL:]
    return f"{head.rpartition(' ')[0] or head} ... {tail.partition(' ')[2]}".rstrip()


def root_cause(error: BaseException) -> str:
    """The first failure of a chain, such as "Connection refused". The rest only describe the HTTP library."""
    while earlier := error.__cause__ or error.__context__:
        error = earlier
    return one_line(getattr(error, "strerror", None) or str(error))


def request_id(headers: Mapping[str, str]) -> str:
    return one_line(headers.get("X-OpenStack-Request-Id") or headers.get("X-Compute-Request-Id") or "")


def error_from(service: str, status: int, headers: Mapping[str, str], body: bytes) -> CloudError:
    text = body.decode(errors="replace")
    try:
        kind, message = _explanation(json.loads(text))
    except ValueError:
        kind, message = "", text
    message = one_line(html.unescape(_MARKUP.sub(" ", message)))
    if status >= 500 or not message:
        message = f"The {service} service answered {status}" + (f": {message}" if message else "")
    return _error_class(status)(message, status, kind, request_id(headers))


def _error_class(status: int) -> type[CloudError]:
    # Unlike other 5xx, "not implemented" says for certain that nothing was done.
    if status >= 500 and status != 501:
        return NoAnswer
    return {404: NotFound, 409: Conflict}.get(status, CloudError)


def _explanation(document: Json, wrapper: str = "") -> tuple[str, str]:
    """The error's name and message. Most services wrap them in one key, which for Nova is the name."""
    if isinstance(document, list) and document:
        return _explanation(document[0], wrapper)
    if not isinstance(document, dict):
        return "", document if isinstance(document, str) else ""
    if "explanation" in document and isinstance(document.get("error"), dict):
        return _explanation(document["error"], wrapper)  # Heat's own title is only that of the status.
    if isinstance(document.get("error_message"), dict):
        return _explanation(document["error_message"], wrapper)  # Aodh's.
    for key in _MESSAGE_KEYS:
        if document.get(key):
            return str(document.get("type") or wrapper), str(document[key])
    if len(document) == 1:
        [(key, inner)] = document.items()
        return _explanation(inner, key)
    return "", ""
