"""The requests that the operator makes of Kubernetes. kopf does the watching."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeAlias
from urllib.parse import quote

import aiohttp
from kubernetes_asyncio import client, config

from setpoint.model.problems import InvalidInput, SetpointError
from setpoint.model.values import Json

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

    def __init__(self, api: Any) -> None:
        self._api = api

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
        patch = changes | {"metadata": {"resourceVersion": old["metadata"]["resourceVersion"]}}
        return await self._send("PATCH", _path(collection, old["metadata"]["name"]) + part, patch)

    async def delete(self, collection: str, old: Body) -> None:
        only = {"preconditions": {"uid": old["metadata"]["uid"]}}
        try:
            await self._send("DELETE", _path(collection, old["metadata"]["name"]), only)
        except ClusterError as error:
            if error.status != 404:
                raise

    async def _send(self, method: str, path: str, body: Json = None, query: Mapping[str, str] = {}) -> Body:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        try:
            response = await self._api.call_api(
                path,
                method,
                query_params=[*query.items()],
                header_params={"Accept": "application/json", "Content-Type": kind},
                body=body,
                auth_settings=["BearerToken"],
                _preload_content=False,
                _request_timeout=_SECONDS,
            )
            async with response:
                content = await response.read()
        except (aiohttp.ClientError, TimeoutError, client.ApiException) as error:
            raise ClusterError(f"Cannot reach Kubernetes: {error or type(error).__name__}") from None
        try:
            answer: Body = json.loads(content)
        except ValueError:
            raise ClusterError(
                f"Kubernetes answered {response.status} to {method} {path}", response.status
            ) from None
        if response.status >= 300:
            raise ClusterError(
                f"Kubernetes refused {method} {path}: {answer.get('message')}", response.status
            )
        return answer


def _path(collection: str, name: str) -> str:
    return f"{collection}/{quote(name, safe='')}"


@asynccontextmanager
async def connect_cluster() -> AsyncIterator[Cluster]:
    """Connect as the pod's service account, or else with the kubeconfig. kopf logs in the same way."""
    settings = client.Configuration()
    try:
        config.load_incluster_config(client_configuration=settings)
    except config.ConfigException:
        try:
            await config.load_kube_config(client_configuration=settings)
        except Exception as error:  # Each way of being malformed raises its own kind, and may quote a secret.
            cause = error if isinstance(error, config.ConfigException) else "it is malformed"
            raise InvalidInput(
                f"This is not a Kubernetes pod, and the kubeconfig cannot be used: {cause}"
            ) from None
    async with client.ApiClient(settings) as api:
        api.user_agent = "setpoint"
        yield Cluster(api)
