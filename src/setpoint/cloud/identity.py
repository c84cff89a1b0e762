"""Logs in to Keystone, and keeps the token fresh."""

import asyncio
import logging
import re
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from itertools import count
from typing import cast
from urllib.parse import urlsplit

from keystoneauth1 import exceptions
from openstack.config.cloud_region import CloudRegion

from setpoint.cloud.credentials import refuse_login_redirects, secrets_in
from setpoint.cloud.errors import error_from, one_line, root_cause, without
from setpoint.cloud.memo import Memo
from setpoint.cloud.pace import RequestPace
from setpoint.cloud.request_log import log_requests_of
from setpoint.cloud.settings import CloudSettings
from setpoint.cloud.threads import in_daemon_thread
from setpoint.cloud.tokens import Token, TokenSource
from setpoint.model.cloud import CloudError, Login, LoginSource, Unavailable
from setpoint.model.problems import InvalidInput, Problem
from setpoint.model.values import Json
from setpoint.model.version import VERSION

USER_AGENT = f"setpoint/{VERSION}"
LOCKOUT_SECONDS = 1800
"""How long refused credentials are not sent again. Keystone locks an account for as long, by default."""
REFUSALS = (400, 401, 403, 404)
"""The statuses with which Keystone refuses a login, a token or a trust."""

# Without a handler, keystoneauth's warnings would be printed beside the error that says the same.
logging.getLogger("keystoneauth").addHandler(logging.NullHandler())


class Identity:
    """A login and its current token. keystoneauth blocks, so new tokens are requested in a thread."""

    def __init__(self, settings: CloudRegion, pace: RequestPace, memo: Memo) -> None:
        self.settings, self.memo = settings, memo
        self.pace = pace.with_timeout(settings.config["api_timeout"])
        self._session = settings.get_session()
        self._session.user_agent = USER_AGENT
        self._session.timeout = cast(float, (self.pace.connect_timeout, self.pace.read_timeout))
        log_requests_of(self._session.session)
        refuse_login_redirects(self._session.session)
        self._tokens = TokenSource(settings, self._session)
        self._url = normal_auth_url(self._tokens.auth_url)
        self._source = settings.source if isinstance(settings, CloudSettings) else LoginSource()
        self._early: Future[Token] | None = None
        self._refused_until = 0.0
        self._refused_for: CloudError
        self.token: Token

    def begin(self) -> None:
        """Send the first token request now, so that the caller can do other work while Keystone answers."""
        if not self._tokens.needs_person:  # They should first hear of any mistake in their input.
            self._early = self._request_token()

    async def log_in(self) -> Login:
        try:
            self.token = await self._authenticate(self.pace.tries)
        except CloudError as error:
            if error.status in REFUSALS:
                raise InvalidInput(
                    Problem(
                        str(error), None, " ".join(self._source.warnings()) or None, code=("refused login",)
                    )
                ) from None
            raise
        access, self._url = self.token.access, normal_auth_url(self._tokens.auth_url)
        if not access.project_id:
            raise InvalidInput("The cloud's settings name no project: set project_name or project_id")
        services = access.service_catalog.normalize_catalog() if access.has_service_catalog() else []
        region, *other_regions = self._regions(services)
        return Login(
            auth_url=self._url,
            region=region,
            project_id=access.project_id,
            project_name=access.project_name or "",
            user_id=access.user_id or "",
            roles=frozenset(access.role_names or ()),
            catalog_id=min(
                (each.get("id") or "" for each in services if each["type"] == "identity"), default=""
            ),
            other_regions=tuple(other_regions),
            source=self._source,
            user_name=access.username or "",
        )

    async def fresh_token(self) -> Token:
        if time.monotonic() >= self.token.renew_at:
            try:
                await self.renew(self.token)
            except CloudError as error:
                # The token may still be good, and a service will say when it is not.
                if error.status not in REFUSALS:
                    raise
        return self.token

    async def renew(self, stale: Token) -> None:
        """Replace this token, once, however many requests found it stale.

        After a refusal Keystone is left alone: a try for each resource would lock the account.
        """

        if time.monotonic() < self._refused_until:
            raise self._refusal()
        await self.memo.once(stale, self._replace_token)

    async def _replace_token(self) -> None:
        try:
            token = await self._authenticate(tries=1)  # The request that needs it decides about more.
            if token.access.project_id != self.token.access.project_id:
                raise CloudError("its settings now lead to another project", 401)
        except CloudError as error:
            if error.status not in REFUSALS:
                raise
            self._refused_for = error
            self._refused_until = time.monotonic() + (LOCKOUT_SECONDS if error.status == 401 else 60)
            raise self._refusal() from None
        self.token = token

    def _refusal(self) -> CloudError:
        """It is always a 401. A caller would take a 403 or a 404 for the answer to its own request."""
        cause = self._refused_for
        return CloudError(f"The login cannot be renewed: {cause.message}", 401, "", cause.request_id)

    def _regions(self, services: Sequence[Json]) -> list[str]:
        """The region that the settings name, or else those of the catalog. The list is never empty."""
        if named := self.settings.get_region_name():
            return [named]
        computes = [service for service in services if service["type"] == "compute"]
        for chosen in (computes, services):
            if offered := [
                each["region_name"] for one in chosen for each in one["endpoints"] if each["region_name"]
            ]:
                return list(dict.fromkeys(offered))
        return [""]

    async def _authenticate(self, tries: int) -> Token:
        deadline = time.monotonic() + self.pace.patience
        for failures in count(1):
            try:
                early, self._early = self._early, None
                return await asyncio.wrap_future(early or self._request_token())
            except exceptions.ClientException as cause:
                error = without(self._explain(cause), secrets_in(self.settings.config.get("auth") or {}))
                pause = self.pace.pause(failures, str(getattr(cause, "retry_after", None) or ""))
                if not error.is_outage or failures >= tries or time.monotonic() + pause > deadline:
                    raise error from None
            await asyncio.sleep(pause)
        raise AssertionError

    def _request_token(self) -> Future[Token]:
        return in_daemon_thread(self._tokens.next_token)

    def _explain(self, cause: exceptions.ClientException) -> CloudError:
        """Convert a login failure.

        It is never `NoAnswer`, since the request that needs the token is unsent.
        """
        if isinstance(cause, exceptions.MissingAuthMethods):
            wanted = " or ".join(" and ".join(rule) for rule in cause.required_auth_methods)
            advice = "use auth_type v3multifactor, with auth_methods such as [v3password, v3totp]"
            return CloudError(f"{self._url} wants {one_line(wanted)} for this user: {advice}", 401)
        if isinstance(cause, exceptions.HttpError) and (reason := _oauth_error(cause)):
            return CloudError(f"The identity provider did not log you in: {reason}", cause.http_status)
        if isinstance(cause, exceptions.HttpError) and cause.response is not None:
            response = cause.response
            error = error_from("identity", response.status_code, response.headers, response.content)
            verdict = "refused the credentials" if error.status == 401 else "did not log you in"
            kind = Unavailable if error.is_outage else CloudError
            return kind(f"{self._url} {verdict}: {error.message}", error.status, "", error.request_id)
        if _is_unreachable(cause):
            return Unavailable(f"Cannot reach the cloud at {self._url}: {root_cause(cause)}")
        if isinstance(cause, exceptions.SSLError):
            return CloudError(f"Cannot reach the cloud at {self._url} securely: {root_cause(cause)}")
        return CloudError(f"Cannot log in at {self._url}: {one_line(str(cause))}", 400)


def normal_auth_url(url: str) -> str:
    """One spelling for each cloud: no version, trailing slash, default port or user."""
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise InvalidInput(f"auth_url must start with https:// or http://, and is '{one_line(url)}'")
    host = parts.netloc.rpartition("@")[2].lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}" + re.sub(r"/v\d+(\.\d+)?$", "", parts.path.rstrip("/"))


def _oauth_error(cause: exceptions.HttpError) -> str:
    """The reason in an OAuth 2.0 refusal, whose `error` is a word where Keystone's is a map."""
    with suppress(AttributeError, LookupError, TypeError, ValueError):
        body = cause.response.json()  # type: ignore[union-attr]
        if isinstance(body["error"], str) and cause.http_status in REFUSALS:
            return one_line(str(body.get("error_description") or body["error"]))
    return ""


def _is_unreachable(cause: Exception) -> bool:
    failed = isinstance(cause, exceptions.ConnectionError | exceptions.DiscoveryFailure)
    return failed and not isinstance(cause, exceptions.SSLError)
