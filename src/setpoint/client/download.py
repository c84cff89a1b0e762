"""Reads a template or a file over http(s), within the limits of size and time."""

import ssl
from typing import Any
from urllib.parse import urlsplit

import requests

from setpoint.cloud.errors import root_cause
from setpoint.cloud.request_log import log_requests_of
from setpoint.cloud.threads import in_daemon_thread
from setpoint.model.problems import InvalidInput
from setpoint.template import limits


class _Session(requests.Session):
    """Sends no credentials from `~/.netrc`, since a template chooses the URLs."""

    def rebuild_auth(self, prepared_request: requests.PreparedRequest, response: requests.Response) -> None:
        pass

    def rebuild_proxies(self, prepared_request: requests.PreparedRequest, proxies: Any) -> dict[str, str]:
        """Choose afresh for each redirect. requests would keep a proxy for a host that is in `no_proxy`."""
        return dict(super().rebuild_proxies(prepared_request, {}))  # type: ignore[no-untyped-call]

    def get_redirect_target(self, resp: requests.Response) -> str | None:
        if target := super().get_redirect_target(resp):
            resp.close()  # Otherwise requests reads the redirect's body, however long it is.
            if urlsplit(target).scheme not in ("", "http", "https"):
                raise InvalidInput("the server redirects to something other than http or https")
        return target


def download(url: str) -> bytes:
    """The file's content. Reading stops one byte past the limit, which is enough to refuse it."""
    most = limits.current()
    # The timeout of requests starts again with each byte, so only a thread can bound the total time.
    outcome = in_daemon_thread(lambda: _get(url, most))
    try:
        return outcome.result(most.fetch_seconds)
    except (TimeoutError, requests.Timeout):
        why = f"it took over the limit of {most.fetch_seconds:g} s"
    except requests.TooManyRedirects:
        why = "the server redirects too many times"
    except requests.exceptions.ChunkedEncodingError:
        why = "the connection closed before the end of the file"
    except requests.exceptions.ProxyError as error:
        why = f"the proxy failed: {root_cause(error)}"
    except (OSError, ValueError) as error:
        why = root_cause(error)
    raise InvalidInput(why)


def _get(url: str, most: limits.Limits) -> bytes:
    if "@" in urlsplit(url).netloc:
        raise InvalidInput("a URL with a user name or a password is not supported")
    system = ssl.get_default_verify_paths()  # By default, requests trusts only the authorities of certifi.
    with _Session() as session:
        log_requests_of(session)
        session.auth, trusted = lambda request: request, system.cafile or system.capath or True
        with session.get(url, stream=True, timeout=most.fetch_seconds, verify=trusted) as reply:
            if reply.status_code >= 300:
                raise InvalidInput(f"the server answered {reply.status_code} {reply.reason}")
            content = bytearray()
            for chunk in reply.iter_content(2**16):
                content += chunk
                if len(content) > most.file_bytes:
                    break
    return bytes(content[: most.file_bytes + 1])
