"""The service's use of Keystone: validating callers' tokens, and trusts to act for them.

Every call blocks.
"""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from cachetools import TTLCache
from keystoneauth1 import access, exceptions, loading
from keystoneauth1.access import AccessInfo
from keystoneauth1.identity.base import BaseIdentityPlugin
from keystoneauth1.session import Session
from openstack.config.cloud_region import CloudRegion
from requests import Response

from setpoint.cloud.credentials import keep_credentials_at_home
from setpoint.cloud.errors import error_from, without
from setpoint.cloud.identity import LOCKOUT_SECONDS, USER_AGENT
from setpoint.cloud.request_log import log_requests_of
from setpoint.model.cloud import CloudError, Login
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Json

_SCOPES = ("project_", "tenant_", "domain_", "system_", "trust_")
_TIMEOUT = 30
_TRUST_TOKEN_SECONDS = 300


@dataclass(frozen=True)
class Caller:
    login: Login
    user_name: str
    access: AccessInfo = field(repr=False)


class _Supplied(BaseIdentityPlugin):
    """An auth plugin that gets its tokens from a function, whose argument says whether this is a renewal."""

    def __init__(self, auth_url: str, obtain: Callable[[bool], AccessInfo]) -> None:
        super().__init__(auth_url=auth_url)
        self._obtain, self._asked = obtain, False

    def get_auth_ref(self, session: Session, **_options: Any) -> AccessInfo:
        renewing, self._asked = self._asked, True
        return self._obtain(renewing)


class Tenants:
    """Identifies callers, and keeps the means to act for them: a trust, or else the caller's own token."""

    def __init__(self, settings: CloudRegion, own: Login) -> None:
        """`own` is the service's own login. Its cloud and region are used for every tenant."""
        self.own, self._auth_type = own, settings.config["auth_type"]
        self._config = settings.config | {"region_name": own.region}
        auth: Mapping[str, Any] = settings.config["auth"]
        self._credentials = {key: value for key, value in auth.items() if not key.startswith(_SCOPES)}
        if "password" not in self._credentials:
            raise InvalidInput("The service must log in with a password, since only that can use a trust.")
        self._own_session = settings.get_session()
        verify, certificate = settings.get_requests_verify_args()
        self._session = Session(verify=verify, cert=certificate, timeout=_TIMEOUT, user_agent=USER_AGENT)
        log_requests_of(self._session.session)
        for each in (self._session, self._own_session):
            keep_credentials_at_home(each.session)
        self._refused_until = 0.0
        self._trust_tokens: TTLCache[str, AccessInfo] = TTLCache(1000, _TRUST_TOKEN_SECONDS)
        self._mutex = threading.Lock()

    def identify(self, token: str) -> Caller | None:
        """The caller that a token belongs to, or None unless it is valid and scoped to a project."""
        if not (token.isascii() and token.isprintable()) or not token.strip():
            return None
        response = self._ask("GET", "/auth/tokens", token, (400, 401, 403, 404), subject=token)
        if response.status_code == 403:  # Except a trust's, with which another region's stack comes.
            response = self._ask("GET", "/auth/tokens", self._own_token(), (403, 404), subject=token)
        if not response.ok or not (info := access.create(body=response.json(), auth_token=token)).project_id:
            return None
        login = Login(
            self.own.auth_url,
            self.own.region,
            info.project_id,
            info.project_name or "",
            info.user_id or "",
            frozenset(info.role_names or ()),
        )
        return Caller(login, info.username or "", info)

    def delegate(self, caller: Caller) -> Json:
        login, token = caller.login, caller.access.auth_token or ""
        trust = {
            "trustor_user_id": login.user_id,
            "trustee_user_id": self.own.user_id,
            "project_id": login.project_id,
            # Not by name, which a domain's own role may share.
            "roles": [{"id": role} for role in caller.access.role_ids or ()],
            "impersonation": True,
        }
        # 404 is for roles that only the token has, as a federated user's are.
        response = self._ask("POST", "/OS-TRUST/trusts", token, (403, 404), body={"trust": trust})
        means = {"trust_id": response.json()["trust"]["id"]} if response.ok else {"token": token}
        return {"user_id": login.user_id, "roles": sorted(login.roles), **means}

    def revoke(self, trust: Json) -> bool:
        """Delete a trust. Its own token may do so, since it impersonates the trustor.

        Returns False if Keystone has neither done nor refused that, so that it is worth another try.
        """
        if not (trust_id := trust.get("trust_id")):
            return True
        try:
            token = self._trust_token(trust_id, renewing=False).auth_token or ""
            # A token that was refused is dropped below, and the next try gets another.
            self._ask("DELETE", f"/OS-TRUST/trusts/{trust_id}", token, (400, 403, 404))
        except (CloudError, exceptions.ClientException) as error:
            return getattr(error, "http_status", None) in (400, 401, 403, 404)
        finally:
            with self._mutex:
                self._trust_tokens.pop(trust_id, None)
        return True

    def settings_for(self, caller: Caller) -> CloudRegion:
        """Settings that reuse the caller's token, so that logging in with them sends no request."""
        return self._settings(lambda _renewing: caller.access)

    def settings_under(self, trust: Json) -> CloudRegion:
        if "trust_id" in trust:
            return self._settings(lambda renewing: self._trust_token(trust["trust_id"], renewing=renewing))

        def own_token(_renewing: bool) -> AccessInfo:
            if (caller := self.identify(trust["token"])) is None:
                cause = "the user's token has expired, and Keystone gave no trust"
                raise exceptions.AuthorizationFailure(f"{cause}. Repeat the request to carry on.")
            return caller.access

        return self._settings(own_token)

    def _settings(self, obtain: Callable[[bool], AccessInfo]) -> CloudRegion:
        return CloudRegion(config=self._config, auth_plugin=_Supplied(self.own.auth_url, obtain))

    def _own_token(self) -> str:
        self._require_accepted()
        try:
            return self._own_session.get_token() or ""
        except exceptions.Unauthorized:
            self._refused_until = time.monotonic() + LOCKOUT_SECONDS
            raise _own_refusal() from None
        except exceptions.ClientException as error:
            raise CloudError(f"The service cannot log in: {type(error).__name__}") from None

    def _require_accepted(self) -> None:
        """Keep a refused password from being sent for each request, which would lock the account."""
        if time.monotonic() < self._refused_until:
            raise _own_refusal()

    def _trust_token(self, trust_id: str, *, renewing: bool) -> AccessInfo:
        with self._mutex:
            known = None if renewing else self._trust_tokens.get(trust_id)
        if known:
            return known
        loader: loading.BaseLoader[BaseIdentityPlugin] = loading.get_plugin_loader(self._auth_type)
        plugin = loader.load_from_options(**self._credentials, trust_id=trust_id)
        self._require_accepted()
        try:
            info = plugin.get_access(self._session)
        except exceptions.Unauthorized:
            # Only a login without the trust tells whether it is the password that was refused.
            self._own_session.invalidate()
            self._own_token()
            raise
        with self._mutex:
            self._trust_tokens[trust_id] = info
        return info

    def _ask(
        self,
        method: str,
        path: str,
        token: str,
        tolerated: tuple[int, ...],
        subject: str = "",
        body: Json = None,
    ) -> Response:
        headers = {"X-Auth-Token": token} | ({"X-Subject-Token": subject} if subject else {})
        try:
            response = self._session.request(
                f"{self.own.auth_url}/v3{path}",
                method,
                json=body,
                headers=headers,
                raise_exc=False,
                redirect=False,
                log=False,
                connect_retries=int(method == "GET"),
            )
        except exceptions.ClientException as error:
            raise CloudError(
                f"Cannot reach Keystone at {self.own.auth_url}: {type(error).__name__}"
            ) from None
        if response.status_code >= 300 and response.status_code not in tolerated:
            refusal = error_from("identity", response.status_code, response.headers, response.content)
            raise without(refusal, (token, subject))
        return response


def _own_refusal() -> CloudError:
    return CloudError(
        "Keystone has refused the service's own password. Mend that, and restart the service", 401
    )
