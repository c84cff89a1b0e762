"""Reads a template or a file over http(s), within the limits of size and time."""

import http.client
import threading
import urllib.error
import urllib.request
from concurrent.futures import Future
from typing import Any
from urllib.parse import quote, urlsplit

from setpoint.model.problems import InvalidInput
from setpoint.template import limits


class _WebRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any) -> urllib.request.Request | None:
        """Python would follow one to FTP too."""
        if urlsplit(arguments[-1]).scheme not in ("http", "https"):
            raise InvalidInput("the server redirects to something other than http or https")
        return super().redirect_request(*arguments)


def download(url: str) -> bytes:
    """At most one byte more than the limit, which is enough to refuse the file."""
    most = limits.current()
    outcome: Future[bytes] = Future()

    def work() -> None:
        try:
            outcome.set_result(_get(url, most))
        except Exception as error:
            outcome.set_exception(error)

    # A socket's timeout starts again with each byte, so only waiting from outside bounds the whole.
    threading.Thread(target=work, daemon=True).start()
    try:
        return outcome.result(most.fetch_seconds)
    except urllib.error.HTTPError as error:
        raise InvalidInput(f"the server answered {error.code} {error.reason}") from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        late = f"it took over the limit of {most.fetch_seconds:g} s"
        raise InvalidInput(late if isinstance(cause, TimeoutError) else str(cause)) from None


def _get(url: str, most: limits.Limits) -> bytes:
    if "@" in urlsplit(url).netloc:
        raise InvalidInput("a URL with a user name or a password is not supported")
    opener = urllib.request.build_opener(_WebRedirects)
    with opener.open(quote(url, safe="%/:?#[]@!$&'()*+,;="), timeout=most.fetch_seconds) as reply:
        content: bytes = reply.read(most.file_bytes + 1)
        if reply.length and len(content) <= most.file_bytes:
            raise InvalidInput("the connection closed before the end of the file")
    return content
