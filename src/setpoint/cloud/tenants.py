"""The service's use of Keystone: validating callers' tokens, and trusts to act for them.

Every call blocks.
"""

import json
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, cast

from cachetools import TTLCache
from keystoneauth1 import access, exceptions
from keystoneauth1.access import AccessInfo
from keystoneauth1.identity.base import BaseIdentityPlugin
from keystoneauth1.session import Session
from openstack.config.cloud_region import CloudRegion
from requests import Response

from setpoint.cloud.accounts import Account
from setpoint.cloud.credentials import refuse_login_redirects
from setpoint.cloud.errors import error_from, without
from setpoint.cloud.identity import REFUSALS, USER_AGENT
from setpoint.cloud.request_log import log_requests_of
from setpoint.model.cloud import CloudError, Login
from setpoint.model.problems import InvalidInput
from setpoint.model.values import Json

_TIMEOUT = 30
_TRUST_TOKEN_SECONDS = 300
_OWN_REFUSAL = "Keystone has refused the service's own password. Mend that, and restart the service"
_HEAT_REFUSAL = (
    "Keystone has refused the password of Heat's {}. Mend that in Heat's configuration, and run "
    "`setpoint admin takeover` again"
)
_HEAT_ACCOUNTS = {"trustee": "trustee", "domain_admin": "stack-domain administrator"}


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
        self.own = own
        self.heat_logins: Callable[[], Json] = dict
        """Gives the logins of Heat's `trustee` and `domain_admin`, if stacks were taken over from it."""
        self._config = settings.config | {"region_name": own.region}
        auth: Mapping[str, Any] = settings.config["auth"]
        if "password" not in auth:
            raise InvalidInput("The service must log in with a password, since only that can use a trust.")
        self._own_session = settings.get_session()
        verify, certificate = settings.get_requests_verify_args()
        self._session = Session(verify=verify, cert=certificate, timeout=_TIMEOUT, user_agent=USER_AGENT)
        log_requests_of(self._session.session)
        for each in (self._session, self._own_session):
            refuse_login_redirects(each.session)
        self._account = Account(settings.config["auth_type"], auth, self._session, _OWN_REFUSAL)
        self._heat_accounts: dict[str, Account] = {}
        self._trust_tokens: TTLCache[str, AccessInfo] = TTLCache(1000, _TRUST_TOKEN_SECONDS)
        self._mutex = threading.Lock()

    def identify(self, token: str) -> Caller | None:
        """The caller that a token belongs to, or None unless it is valid and scoped to a project."""
        if not (token.isascii() and token.isprintable()) or not token.strip():
            return None
        response = self._ask("GET", "/auth/tokens", token, REFUSALS, subject=token)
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

    def delegate(self, caller: Caller, trustee: str = "", without: Collection[str] = ()) -> Json:
        """Make a trust for the service's user, or another `trustee`. `without` names roles to leave out."""
        login, token = caller.login, caller.access.auth_token or ""
        held = zip(caller.access.role_ids or (), caller.access.role_names or (), strict=True)
        roles = {role_id: name for role_id, name in held if name.lower() not in without}
        trust = {
            "trustor_user_id": login.user_id,
            "trustee_user_id": trustee or self.own.user_id,
            "project_id": login.project_id,
            # Not by name, which a domain's own role may share.
            "roles": [{"id": role} for role in roles],
            "impersonation": True,
        }
        # 404 is for roles that only the token has, as a federated user's are.
        response = self._ask("POST", "/OS-TRUST/trusts", token, (403, 404), body={"trust": trust})
        means = {"trust_id": response.json()["trust"]["id"]} if response.ok else {"token": token}
        return {
            "user_id": login.user_id,
            "roles": sorted(each for each in login.roles if each.lower() not in without),
            **means,
        }

    def revoke(self, trust: Json) -> bool:
        """Delete a trust. Its own token may do so, since it impersonates the trustor.

        Returns False if Keystone has neither done nor refused that, so that it is worth another try.
        """
        if "stack_users" in trust:
            return self._delete_stack_users(trust["stack_users"], trust["project_id"])
        if not (trust_id := trust.get("trust_id")):
            return True
        try:
            token = self._trust_token(trust, renewing=False).auth_token or ""
            # A token that was refused is dropped below, and the next try gets another.
            self._ask("DELETE", f"/OS-TRUST/trusts/{trust_id}", token, (400, 403, 404))
        except (CloudError, exceptions.ClientException) as error:
            return getattr(error, "http_status", None) in REFUSALS
        finally:
            with self._mutex:
                self._trust_tokens.pop(trust_id, None)
        return True

    def withdraw(self, trust: Json) -> None:
        """Delete a trust that the own login's user has just given to another."""
        self._ask("DELETE", f"/OS-TRUST/trusts/{trust['trust_id']}", self._own_token(), REFUSALS)

    def is_usable(self, trust: Json, *, fresh: bool = True) -> bool:
        """Whether Keystone gives a token for it. Raises `CloudError` if that cannot be told.

        Unless `fresh`, a token of the last few minutes will do.
        """
        if not trust or "trust_id" not in trust:
            return bool(trust) and self.identify(trust["token"]) is not None
        try:
            return bool(self._trust_token(trust, renewing=fresh))
        except exceptions.ClientException as error:
            if getattr(error, "http_status", None) not in REFUSALS:
                raise self._unreachable(error) from None
            with self._mutex:
                self._trust_tokens.pop(trust["trust_id"], None)
            return False

    def trust_exists(self, trust: Json) -> bool:
        """Whether Keystone still has a trust, for an administrator who is not its trustee."""
        path = f"/OS-TRUST/trusts/{trust['trust_id']}"
        return self._ask("GET", path, self._own_token(), (403, 404)).status_code != 404

    def own_caller(self, project_id: str) -> Caller | None:
        """The own login's user in a project, or None if they have no role there."""
        try:
            return self.identify(self._account.log_in(project_id=project_id).auth_token or "")
        except exceptions.Unauthorized:
            return None
        except exceptions.ClientException as error:
            raise self._unreachable(error) from None

    def check_heat_trustee(self) -> None:
        """Raise if its password is wrong, in which case every trust of Heat's would seem dead."""
        try:
            self._heat_account("trustee").log_in()
        except exceptions.ClientException as error:
            raise self._unreachable(error) from None

    def stack_users(self) -> tuple[str, dict[str, Json]]:
        """The id of Heat's stack domain, and the users that Heat has made there for guests, by id."""
        token, domain_id = self._domain_admin()
        listed = self._ask("GET", f"/users?domain_id={domain_id}", token, ()).json()
        if listed.get("truncated"):
            raise CloudError("Keystone cuts the list of Heat's users short. Raise its list_limit")
        return domain_id, {user["id"]: user for user in listed["users"]}

    def _delete_stack_users(self, user_ids: Collection[str], project_id: str) -> bool:
        """Delete a stack's users and their project. Only what is in Heat's own domain is touched."""
        try:
            token, domain_id = self._domain_admin()
            for kind, object_id in [*(("user", each) for each in user_ids), ("project", project_id)]:
                found = self._ask("GET", path := f"/{kind}s/{object_id}", token, (403, 404))
                if found.ok and found.json()[kind]["domain_id"] == domain_id:
                    self._ask("DELETE", path, token, (404,))
        except CloudError:
            return False
        return True

    def _domain_admin(self) -> tuple[str, str]:
        """The token of Heat's stack-domain administrator, and the id of that domain."""
        account = self._heat_account("domain_admin")
        scope = {
            key: each for key, each in self.heat_logins()["domain_admin"].items() if key.startswith("domain_")
        }
        try:
            info = account.log_in(**scope)
        except exceptions.Unauthorized:
            raise CloudError("Heat's stack-domain administrator has no role in that domain", 401) from None
        except exceptions.ClientException as error:
            raise self._unreachable(error) from None
        return info.auth_token or "", info.domain_id or ""

    def _heat_account(self, name: str) -> Account:
        """The login is read each time, so that a new password needs no restart."""
        if not (auth := (self.heat_logins() or {}).get(name)):
            raise CloudError(f"The state has no login for Heat's {_HEAT_ACCOUNTS[name]}", 401)
        auth, refusal = (
            auth | {"auth_url": f"{self.own.auth_url}/v3"},
            _HEAT_REFUSAL.format(_HEAT_ACCOUNTS[name]),
        )
        account = Account("v3password", auth, self._session, refusal)
        return self._heat_accounts.setdefault(json.dumps(auth, sort_keys=True), account)

    def settings_for(self, caller: Caller) -> CloudRegion:
        """Settings that reuse the caller's token, so that logging in with them sends no request."""
        return self._settings(lambda _renewing: caller.access)

    def own_settings(self) -> CloudRegion:
        """Settings that reuse the own login's token."""

        def obtain(renewing: bool) -> AccessInfo:
            if renewing:
                self._own_session.invalidate()
            self._own_token()
            return cast(BaseIdentityPlugin, self._own_session.auth).get_access(self._own_session)

        return self._settings(obtain)

    def settings_under(self, trust: Json) -> CloudRegion:
        if "trust_id" in trust:
            return self._settings(lambda renewing: self._trust_token(trust, renewing=renewing))

        def own_token(_renewing: bool) -> AccessInfo:
            if (caller := self.identify(trust["token"])) is None:
                cause = "the user's token has expired, and Keystone gave no trust"
                raise exceptions.AuthorizationFailure(f"{cause}. Repeat the request to carry on.")
            return caller.access

        return self._settings(own_token)

    def _settings(self, obtain: Callable[[bool], AccessInfo]) -> CloudRegion:
        return CloudRegion(config=self._config, auth_plugin=_Supplied(self.own.auth_url, obtain))

    def _own_token(self) -> str:
        self._account.require_accepted()
        try:
            return self._own_session.get_token() or ""
        except exceptions.Unauthorized:
            raise self._account.refused() from None
        except exceptions.ClientException as error:
            raise CloudError(f"The service cannot log in: {type(error).__name__}") from None

    def _trust_token(self, trust: Json, *, renewing: bool) -> AccessInfo:
        trust_id = trust["trust_id"]
        with self._mutex:
            known = None if renewing else self._trust_tokens.get(trust_id)
        if known:
            return known
        account = self._heat_account("trustee") if trust.get("of_heat") else self._account
        info = account.log_in(trust_id=trust_id)
        with self._mutex:
            self._trust_tokens[trust_id] = info
        return info

    def _unreachable(self, error: Exception) -> CloudError:
        return CloudError(f"Cannot reach Keystone at {self.own.auth_url}: {type(error).__name__}")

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
            raise self._unreachable(error) from None
        if response.status_code >= 300 and response.status_code not in tolerated:
            refusal = error_from("identity", response.status_code, response.headers, response.content)
            raise without(refusal, (token, subject))
        return response
