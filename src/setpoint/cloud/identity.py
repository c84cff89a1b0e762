"""Logs in to Keystone, and keeps the token fresh."""

import asyncio
import logging
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import count
from typing import cast
from urllib.parse import urlsplit

from keystoneauth1 import exceptions
from keystoneauth1.access import AccessInfo
from keystoneauth1.identity.base import BaseIdentityPlugin
from openstack.config.cloud_region import CloudRegion

from setpoint import __version__
from setpoint.cloud.errors import error_from, one_line, root_cause
from setpoint.cloud.memo import Memo
from setpoint.cloud.pace import RequestPace
from setpoint.model.cloud import CloudError, Login, Unavailable
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Json

USER_AGENT = f"setpoint/{__version__}"
RENEWAL_MARGIN = 120
"""Seconds before its expiry at which a token is renewed: services go on using it after they answer."""

# Without a handler, keystoneauth's warnings would be printed beside the error that says the same.
logging.getLogger("keystoneauth").addHandler(logging.NullHandler())


@dataclass(frozen=True, eq=False, repr=False)
class Token:
    access: AccessInfo
    headers: dict[str, str]
    renew_at: float


class Identity:
    """A login and its current token. keystoneauth blocks, so new tokens are requested in a thread."""

    def __init__(self, settings: CloudRegion, pace: RequestPace, memo: Memo) -> None:
        self.settings, self.memo = settings, memo
        self.pace = pace.with_timeout(settings.config["api_timeout"])
        self._plugin = cast(BaseIdentityPlugin, settings.get_auth())
        self._url = normal_auth_url(self._plugin.auth_url or "")
        self._session = settings.get_session()
        self._session.user_agent = USER_AGENT
        self._session.timeout = cast(float, (self.pace.connect_timeout, self.pace.read_timeout))
        self._early: Future[Token] | None = None
        self.token: Token

    def begin(self) -> None:
        """Send the first token request now, so that the caller can do other work while Keystone answers."""
        early = self._early = Future()

        def request() -> None:
            try:
                early.set_result(self._request_token())
            except Exception as error:
                early.set_exception(error)

        early.set_running_or_notify_cancel()
        # Unlike an executor's thread, this one cannot hold up the exit of a command that gives up.
        threading.Thread(target=request, daemon=True).start()

    async def log_in(self) -> Login:
        try:
            self.token = await self._authenticate(self.pace.tries)
        except CloudError as error:
            if error.status in (400, 401, 403, 404):
                raise InvalidInput(str(error)) from None
            raise
        access = self.token.access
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
        )

    async def fresh_token(self) -> Token:
        if time.monotonic() >= self.token.renew_at:
            await self.renew(self.token)
        return self.token

    async def renew(self, stale: Token) -> None:
        """Replace this token, once, however many requests found it stale."""

        async def replace() -> None:
            self.token = await self._authenticate(tries=1)  # The request that needs it decides about more.

        await self.memo.once(stale, replace)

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
                return await (asyncio.wrap_future(early) if early else asyncio.to_thread(self._request_token))
            except exceptions.ClientException as cause:
                error = self._explain(cause)
                pause = self.pace.pause(failures, str(getattr(cause, "retry_after", None) or ""))
                if not error.is_outage or failures >= tries or time.monotonic() + pause > deadline:
                    raise error from None
            await asyncio.sleep(pause)
        raise AssertionError

    def _request_token(self) -> Token:
        self._plugin.invalidate()
        access = self._plugin.get_access(self._session)
        headers = self._plugin.get_headers(self._session) or {}
        # By the cloud's clock alone, since this machine's may be wrong.
        life = (access.expires - access.issued).total_seconds() if access.expires and access.issued else 3600
        return Token(access, headers, time.monotonic() + max(life - RENEWAL_MARGIN, life / 2))

    def _explain(self, cause: exceptions.ClientException) -> CloudError:
        """Convert a login failure.

        It is never `NoAnswer`, since the request that needs the token is unsent.
        """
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


def _is_unreachable(cause: Exception) -> bool:
    failed = isinstance(cause, exceptions.ConnectionError | exceptions.DiscoveryFailure)
    return failed and not isinstance(cause, exceptions.SSLError)
