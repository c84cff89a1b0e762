"""The operator's login to Kubernetes, which is read again when it expires or is refused."""

import asyncio
import itertools
import logging
import math
import ssl
import time
from dataclasses import dataclass, field, replace
from typing import Any

import kopf
from kubernetes_asyncio import client, config

from setpoint.cloud.proxies import proxy_for
from setpoint.model.problems import InvalidInput

_log = logging.getLogger(__name__)

_POD_TOKEN_SECONDS = 60
"""How often a pod's token is read again. The kubelet replaces it well before it expires."""
_PAUSE_SECONDS = 1
"""The least time between two renewals, so that a plug-in that fails is not run for every request."""
_RENEWAL_SECONDS = 30


@dataclass(frozen=True, eq=False)
class Access:
    """Where the cluster is, and one token or certificate for it."""

    info: kopf.ConnectionInfo = field(repr=False)
    tls: ssl.SSLContext
    server_name: str | None
    expires_at: float


class Credentials:
    """The pod's service account, or else the kubeconfig's user. The watches and all requests share them."""

    def __init__(self) -> None:
        self._context: str | None = None
        self._access: Access
        self._renewal: asyncio.Task[None] | None = None
        self._renewed_at = -math.inf
        self._watching: Access | None = None
        self._logins = itertools.count()

    async def load(self) -> None:
        self._access = await self._read()

    async def current(self) -> Access:
        access = self._access
        return await self.renew(access) if time.time() >= access.expires_at else access

    async def renew(self, stale: Access) -> Access:
        """Replace it, once, however many found it stale. If that fails, it is given again."""
        if self._access is stale:
            if not self._renewal and time.monotonic() - self._renewed_at >= _PAUSE_SECONDS:
                self._renewal = asyncio.create_task(self._renew())
            if self._renewal:
                await asyncio.shield(self._renewal)
        return self._access

    async def for_watches(self) -> kopf.ConnectionInfo:
        """kopf's login, which it asks for at the start and after each 401."""
        if self._watching and await self.renew(self._watching) is self._watching:
            await asyncio.sleep(_PAUSE_SECONDS)
        self._watching = await self.current()
        # kopf ends if it is given a login that it has seen refused, though the cause may have passed.
        return replace(self._watching.info, priority=next(self._logins))

    async def _renew(self) -> None:
        try:
            async with asyncio.timeout(_RENEWAL_SECONDS):
                access = await self._read()
            if access.info.server != self._access.info.server:
                raise InvalidInput("The kubeconfig names another server now.")
            self._access = access
        except (InvalidInput, TimeoutError) as error:
            _log.warning("Cannot renew the login to Kubernetes: %s", str(error) or "it took too long")
        finally:
            self._renewal, self._renewed_at = None, time.monotonic()

    async def _read(self) -> Access:
        settings = client.Configuration()
        try:
            return _access_from(settings, await self._fill(settings))
        except config.ConfigException as error:
            cause = str(error)
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else "it is malformed"
        except Exception:  # Each way of being malformed raises its own kind, and may quote a secret.
            cause = "it is malformed"
        raise InvalidInput(f"This is not a Kubernetes pod, and the kubeconfig cannot be used: {cause}")

    async def _fill(self, settings: Any) -> float:
        """Fill the settings in, running any `exec` plug-in. Returns when they expire."""
        try:
            config.load_incluster_config(client_configuration=settings)
            return time.time() + _POD_TOKEN_SECONDS
        except config.ConfigException:
            loader: Any = await config.load_kube_config(context=self._context, client_configuration=settings)
        # `kubectl config use-context` must not move a running operator to another cluster or user.
        self._context = loader.current_context["name"]
        expiry = getattr(loader, "exec_plugin_expiry", None)
        return expiry.timestamp() if expiry else math.inf


def _access_from(settings: Any, expires_at: float) -> Access:
    scheme, _, token = settings.api_key.get("BearerToken", "").strip().partition(" ")
    info = kopf.ConnectionInfo(
        server=settings.host,
        ca_path=settings.ssl_ca_cert,
        insecure=not settings.verify_ssl,
        scheme=scheme or None,
        token=token or None,
        certificate_path=settings.cert_file,
        private_key_path=settings.key_file,
        proxy_url=settings.proxy or proxy_for(settings.host),
    )
    return Access(info, info.as_ssl_context(), settings.tls_server_name, expires_at)
