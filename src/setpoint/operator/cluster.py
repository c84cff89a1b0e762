"""The requests that the operator makes of Kubernetes. kopf does the watching."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeAlias
from urllib.parse import quote

import aiohttp

from setpoint.model.problems import SetpointError
from setpoint.model.values import Json
from setpoint.operator.credentials import Access, Credentials

Body: TypeAlias = dict[str, Any]

GROUP, VERSION = "kvm.cloud.sap", "v1"
HYPERVISORS, EVICTIONS = f"/apis/{GROUP}/{VERSION}/hypervisors", f"/apis/{GROUP}/{VERSION}/evictions"
_SECONDS = 30


class ClusterError(SetpointError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class Cluster:
    """A small Kubernetes client for JSON objects. A 409 means that someone else wrote first."""

    def __init__(self, session: aiohttp.ClientSession, credentials: Credentials) -> None:
        self._session, self.credentials = session, credentials

    async def get(self, collection: str, name: str) -> Body | None:
        try:
            return await self._send("GET", _path(collection, name))
        except ClusterError as error:
            if error.status != 404:
                raise
            return None

    async def listing(self, collection: str, **query: str) -> list[Body]:
        return list((await self._send("GET", collection, query=query))["items"])

    async def create(self, collection: str, body: Json) -> Body:
        return await self._send("POST", collection, body)

    async def change(self, collection: str, old: Body, changes: Body, part: str = "") -> Body:
        """Merges `changes` in, provided that the object is still as it was read."""
        patch = changes | {
            "metadata": changes.get("metadata", {}) | {"resourceVersion": old["metadata"]["resourceVersion"]}
        }
        return await self._send("PATCH", _path(collection, old["metadata"]["name"]) + part, patch)

    async def delete(self, collection: str, old: Body) -> None:
        only = {"preconditions": {"uid": old["metadata"]["uid"]}}
        try:
            await self._send("DELETE", _path(collection, old["metadata"]["name"]), only)
        except ClusterError as error:
            if error.status != 404:
                raise

    async def _send(self, method: str, path: str, body: Json = None, query: Mapping[str, str] = {}) -> Body:
        access = await self.credentials.current()
        status, content = await self._attempt(access, method, path, body, query)
        # A request that is refused for its login has done nothing, so it is safe to repeat.
        if status == 401 and (renewed := await self.credentials.renew(access)) is not access:
            status, content = await self._attempt(renewed, method, path, body, query)
        try:
            answer: Body = json.loads(content)
        except ValueError:
            raise ClusterError(f"Kubernetes answered {status} to {method} {path}", status) from None
        if status >= 300:
            raise ClusterError(f"Kubernetes refused {method} {path}: {answer.get('message')}", status)
        return answer

    async def _attempt(
        self, access: Access, method: str, path: str, body: Json, query: Mapping[str, str]
    ) -> tuple[int, bytes]:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            async with self._session.request(
                method,
                access.info.server + path,
                params=query,
                json=body,
                headers={"Content-Type": kind, **access.info.as_http_headers()},
                proxy=access.info.proxy_url,
                ssl=access.tls,
                server_hostname=access.server_name,
            ) as response:
                return response.status, await response.read()
        except aiohttp.ClientHttpProxyError as error:  # Its text has the proxy's password.
            raise ClusterError(f"Cannot reach Kubernetes: the proxy answered {error.status}") from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise ClusterError(f"Cannot reach Kubernetes: {str(error) or type(error).__name__}") from None


def _path(collection: str, name: str) -> str:
    return f"{collection}/{quote(name, safe='')}"


@asynccontextmanager
async def connect_cluster() -> AsyncIterator[Cluster]:
    """Connect as the pod's service account, or else with the kubeconfig."""
    await (credentials := Credentials()).load()
    async with aiohttp.ClientSession(
        headers={"User-Agent": "setpoint", "Accept": "application/json"},
        timeout=aiohttp.ClientTimeout(total=_SECONDS),
    ) as session:
        yield Cluster(session, credentials)
