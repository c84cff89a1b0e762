"""Keeps a login's passwords and tokens from going anywhere but to its own Keystone."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urljoin, urlsplit

from keystoneauth1.exceptions import AuthorizationFailure
from requests import Response, Session

from setpoint.cloud.errors import one_line

_SECRET_SETTING = re.compile(r"(password|passcode|secret|token|otp_key)$")


def secrets_in(auth: Mapping[str, Any]) -> list[str]:
    return [value for key, value in auth.items() if _SECRET_SETTING.search(key) and isinstance(value, str)]


def refuse_login_redirects(session: Session) -> None:
    """Refuse a redirect of a request for a token, unless it stays on the host and keeps any TLS.

    keystoneauth would send the password again, to wherever the redirect leads.
    """
    session.hooks["response"].append(_check_redirect)


def _check_redirect(response: Response, **_options: object) -> None:
    asked = urlsplit(response.request.url or "")
    if (
        "Location" in response.headers
        and response.status_code // 100 == 3
        and asked.path.endswith("/auth/tokens")
    ):
        target = urlsplit(urljoin(asked.geturl(), response.headers["Location"]))
        is_upgrade = (asked.scheme, target.scheme, target.hostname) == ("http", "https", asked.hostname)
        if not is_upgrade and target[:2] != asked[:2]:
            where = one_line(f"{target.scheme}://{target.netloc.rpartition('@')[2]}{target.path}")
            raise AuthorizationFailure(
                f"it answered {response.status_code}, a redirect to {where}. Credentials are not sent on to "
                "another address: check auth_url"
            )
