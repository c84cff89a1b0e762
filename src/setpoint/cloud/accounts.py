"""The accounts with which the service logs in by password: its own, and those that Heat had."""

import time
from collections.abc import Mapping
from typing import Any

from keystoneauth1 import exceptions, loading
from keystoneauth1.access import AccessInfo
from keystoneauth1.identity.base import BaseIdentityPlugin
from keystoneauth1.session import Session

from setpoint.cloud.identity import LOCKOUT_SECONDS
from setpoint.model.cloud import CloudError

_SCOPES = ("project_", "tenant_", "domain_", "system_", "trust_")


class Account:
    """A refused password is not sent again for a while, since that would lock the account. Calls block."""

    def __init__(self, auth_type: str, auth: Mapping[str, Any], session: Session, refusal: str) -> None:
        """`refusal` is the message for a refused password."""
        self._credentials = {key: value for key, value in auth.items() if not key.startswith(_SCOPES)}
        self._auth_type, self._session, self._refusal = auth_type, session, refusal
        self._refused_until = 0.0

    def log_in(self, **scope: str) -> AccessInfo:
        """Raises `CloudError` if the password is refused, and keystoneauth's errors for all else."""
        self.require_accepted()
        loader: loading.BaseLoader[BaseIdentityPlugin] = loading.get_plugin_loader(self._auth_type)
        try:
            return loader.load_from_options(**self._credentials, **scope).get_access(self._session)
        except exceptions.Unauthorized:
            if not scope:
                raise self.refused() from None
            self.log_in()  # Only a login without the scope tells whether the password was the cause.
            raise

    def require_accepted(self) -> None:
        if time.monotonic() < self._refused_until:
            raise CloudError(self._refusal, 401)

    def refused(self) -> CloudError:
        self._refused_until = time.monotonic() + LOCKOUT_SECONDS
        return CloudError(self._refusal, 401)
