"""Leader election with a Kubernetes Lease, so that only one replica changes anything.

The libraries' elections cannot fence. kopf's peering lets a new replica start before the old one stops.
`kubernetes_asyncio.leaderelection` reports a loss only after its renewals have failed, so a replica that was
paused, or whose renewal hangs, goes on acting. Here each change first checks a monotonic deadline.
"""

import asyncio
import logging
import secrets
import socket
import time
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote

from setpoint.model.problems import SetpointError
from setpoint.operator.cluster import Body, Cluster, ClusterError

NAME = "setpoint-operator"
_log = logging.getLogger(__name__)


class LeaseLost(Exception):
    """This replica may no longer act. It is not a `SetpointError`, which a step would catch and retry."""


class Lease:
    """This replica's claim on the Lease.

    Another holder's claim expires once the Lease has not changed for its duration, so clocks need not agree.
    """

    def __init__(self, cluster: Cluster, namespace: str, seconds: float) -> None:
        self._cluster, self._seconds = cluster, seconds
        self._collection = f"/apis/coordination.k8s.io/v1/namespaces/{quote(namespace, safe='')}/leases"
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self._safe_until = 0.0
        self._seen = ("", 0.0)

    @property
    def is_ours(self) -> bool:
        return time.monotonic() < self._safe_until

    async def check(self) -> None:
        """Raise unless the lease is still held. Call it before each change to the cloud or the cluster."""
        if not self.is_ours:
            raise LeaseLost

    async def acquire(self) -> None:
        while not await self._try():  # noqa: ASYNC110
            await asyncio.sleep(self._seconds / 7)
        _log.info("This replica holds the lease, as %s", self.identity)

    async def keep(self) -> None:
        """Renew the lease until it is lost, and then raise."""
        while self.is_ours:
            await asyncio.sleep(self._seconds / 7)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._try(), self._safe_until - time.monotonic())
        raise SetpointError("The lease was lost, so this replica stops.")

    async def release(self) -> None:
        self._safe_until = 0
        with suppress(ClusterError):
            found = await self._cluster.get(self._collection, NAME)
            if found and found["spec"].get("holderIdentity") == self.identity:
                await self._cluster.change(self._collection, found, {"spec": {"holderIdentity": None}})

    async def _try(self) -> bool:
        began, now = time.monotonic(), f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
        spec = {"holderIdentity": self.identity, "leaseDurationSeconds": int(self._seconds), "renewTime": now}
        try:
            found = await self._cluster.get(self._collection, NAME)
            if found is None:
                await self._cluster.create(self._collection, {"metadata": {"name": NAME}, "spec": spec})
            elif self._is_free(found):
                await self._cluster.change(self._collection, found, {"spec": spec})
            else:
                self._safe_until = 0
                return False
        except ClusterError as error:
            if error.status != 409:
                _log.warning("Cannot take or renew the lease: %s", error)
            return False
        # The last third is a margin for requests that are already on their way.
        self._safe_until = began + self._seconds * 2 / 3
        return True

    def _is_free(self, found: Body) -> bool:
        version, spec = found["metadata"]["resourceVersion"], found["spec"]
        if version != self._seen[0]:
            self._seen = version, time.monotonic()
        expired = time.monotonic() - self._seen[1] > spec.get("leaseDurationSeconds", self._seconds)
        return expired or spec.get("holderIdentity") in (None, "", self.identity)
