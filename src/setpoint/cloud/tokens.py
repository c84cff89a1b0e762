"""Gets tokens from keystoneauth's plugin, or from the SDK's cache. Every call blocks."""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import cast

from keystoneauth1 import exceptions
from keystoneauth1.access import AccessInfo
from keystoneauth1.identity.base import BaseIdentityPlugin
from keystoneauth1.identity.v3 import Keystone2Keystone
from keystoneauth1.session import Session
from openstack.config.cloud_region import CloudRegion

from setpoint.cloud.prompts import show_instructions
from setpoint.model.log_masking import log_masker
from setpoint.model.problems import SetpointError

RENEWAL_MARGIN = 120
"""Seconds before its expiry at which a token is renewed: services go on using it after they answer."""
_REMOTE_SCOPE = ("project_id", "project_name", "project_domain_id", "project_domain_name")


@dataclass(frozen=True, eq=False, repr=False)
class Token:
    access: AccessInfo
    headers: dict[str, str]
    renew_at: float


class TokenSource:
    def __init__(self, settings: CloudRegion, session: Session) -> None:
        self._settings, self._session = settings, session
        self._own = self._plugin = cast(BaseIdentityPlugin, settings.get_auth())
        if provider := settings.config.get("service_provider"):
            scope = {key: settings.config.get(f"remote_{key}") for key in _REMOTE_SCOPE}
            self._plugin = Keystone2Keystone(self._own, provider, **scope)  # type: ignore[arg-type]
        self._is_first = True
        show_instructions()

    @property
    def auth_url(self) -> str:
        """The Keystone that gives the tokens. That of a service provider is known only after the login."""
        return self._plugin.auth_url or self._own.auth_url or ""

    @property
    def needs_person(self) -> bool:
        """Whether a login may wait for someone to sign in or to type."""
        return any(getattr(self._own, mark, None) for mark in ("interactive_unscoped_auth", "idp_otp_key"))

    def next_token(self) -> Token:
        """A new token, or at first a cached one. Raises keystoneauth's `ClientException`."""
        if not self._is_first:
            # Unlike `invalidate`, this keeps an unscoped token, which spares its user another sign-in.
            self._plugin.auth_ref = None
        cached, self._is_first = self._plugin.auth_ref, False
        try:
            access = self._get_access()
            log_masker.add([access.auth_token or ""])
            headers = self._plugin.get_headers(self._session) or {}
        except (exceptions.ClientException, SetpointError):
            raise
        except Exception as error:
            # Plugins do not check what an identity provider answers, and their errors could quote it.
            cause = getattr(error, "strerror", None) or type(error).__name__
            raise exceptions.AuthorizationFailure(f"the auth plugin failed ({cause})") from error
        if access is not cached:
            self._settings.set_auth_cache()
        # By the cloud's clock alone where that is possible, since this machine's may be wrong.
        start = datetime.now(UTC) if access is cached else access.issued
        life = (access.expires - start).total_seconds() if access.expires and start else 3600
        return Token(access, headers, time.monotonic() + max(life - RENEWAL_MARGIN, life / 2))

    def _get_access(self) -> AccessInfo:
        try:
            return self._plugin.get_access(self._session)
        except exceptions.NotFound:
            # Keystone says 404 to a revoked unscoped token, and keystoneauth drops one only after a 401.
            if not self._plugin.invalidate():
                raise
            return self._plugin.get_access(self._session)
