"""Turns each service's way of reporting a failure into a `CloudError`."""

import html
import json
import re
from collections.abc import Iterable, Mapping
from typing import TypeVar

from setpoint.cloud.pace import seconds_in
from setpoint.model.cloud import CloudError, Conflict, NoAnswer, NotFound, Unavailable
from setpoint.model.masking import Masker
from setpoint.model.values import Json

E = TypeVar("E", bound=CloudError)

LONGEST_MESSAGE = 1000
_TAIL = 300
_MESSAGE_KEYS = ("message", "faultstring", "detail", "description", "error_message", "title")
_MARKUP = re.compile(
    r"<title>[^<]*</title>|</?(?:html|head|body|h1|p|br|hr|center|address|!doctype)\b[^<>]*>", re.I
)
# Only for a gateway's page. A service may quote a secret, which must stay as it is to be masked.
_PAGE_MARKUP = re.compile(
    r"<(title|style|script)\b[^<>]*>[^<]*</\1>|<!--[^<>]*-->"
    r"|</?(?:html|head|body|h[1-6]|p|a|b|em|br|hr|div|span|meta|link|center|address|!doctype)(?:\s[^<>]*|/)?>",
    re.I,
)
_RATE = re.compile(r"too many requests|(requests?|calls) (per|a) |request\(s\) can be made", re.I)
_RATE_LIMIT = re.compile(r"rate.?limit|throttl", re.I)
_SIZE = re.compile(r"too (large|long|big)|(larg|long|great)er than|exceeds|maximum|\b(size|full)\b", re.I)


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


def is_marked(headers: Mapping[str, str]) -> bool:
    """Whether an answer has the id that OpenStack's services give to each request."""
    return bool(request_id(headers) or "X-Trans-Id" in headers)


def without(error: E, credentials: Iterable[str]) -> E:
    """The error with these masked. A gateway may quote the request that it refuses."""
    masker = Masker(credentials)
    return type(error)(masker.mask(error.message), error.status, error.kind, error.request_id)


def error_from(
    service: str,
    status: int,
    headers: Mapping[str, str],
    body: bytes,
    root: str = "",
    *,
    sent_body: bool = True,
) -> CloudError:
    """`root` is the service's address. The message has it, unless the service itself explains a refusal."""
    text, is_own = body.decode(errors="replace"), is_marked(headers)
    try:
        kind, message = _explanation(json.loads(text))
    except (ValueError, RecursionError):
        is_page = not is_own and "</html>" in text.lower()
        kind, message = "", _PAGE_MARKUP.sub(" ", text) if is_page else text
    is_own = is_own or bool(kind)
    message = one_line(html.unescape(_MARKUP.sub(" ", message)))
    is_limited = status in (429, 498) or (status == 413 and _is_rate_limit(message, headers, sent_body))
    answered = f"The {service} service{f' at {root}' if root else ''} answered {status}"
    if 300 <= status < 400:
        # Its query may hold a secret, as that of a single sign-on page does.
        target = one_line(headers.get("Location", "").partition("?")[0]) or "nowhere"
        message = (
            f"{answered}, a redirect to {target}. Redirects are not followed: check the service's address"
        )
    elif status >= 500 or is_limited or not message or (root and not is_own):
        message = answered + (f": {message}" if message else "")
    return (Unavailable if is_limited else _error_class(status))(message, status, kind, request_id(headers))


def _is_rate_limit(message: str, headers: Mapping[str, str], sent_body: bool) -> bool:
    """Whether a 413 will pass by itself. OpenStack also gives it for a quota, and for what is too large."""
    if _RATE.search(message):
        return True
    if "quota" in message.lower():  # Cinder sends `Retry-After: 0` with it.
        return False
    if _RATE_LIMIT.search(message) or seconds_in(headers.get("Retry-After")) > 0:
        return True
    return not sent_body or bool(message and not _SIZE.search(message))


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
    if str(document.get("error_message")).startswith('{"'):  # Ironic's is JSON within JSON.
        return _explanation(json.loads(document["error_message"]), wrapper)
    for key in _MESSAGE_KEYS:
        if document.get(key):
            return str(document.get("type") or wrapper), str(document[key])
    if len(document) == 1:
        [(key, inner)] = document.items()
        return _explanation(inner, key)
    return "", ""
