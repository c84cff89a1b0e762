"""Request ids, the access log, the health checks and `/metrics`, around any app."""

import asyncio
import time
import uuid
from collections.abc import Iterator

import structlog
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.datastructures import MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from setpoint.api.healthcheck import healthcheck, is_healthcheck
from setpoint.service.service import Service
from setpoint.store.errors import StoreError

log = structlog.get_logger(__name__)

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")


class Monitored:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service
        self._registry = CollectorRegistry()
        self._registry.register(_Work(service))
        ProcessCollector(registry=self._registry)
        self._seconds = Histogram(
            "setpoint_request_seconds", "Time to answer.", ["method", "status"], registry=self._registry
        )

    async def with_metrics(self, scope: Scope, receive: Receive, send: Send) -> None:
        """The app for an address that only operators reach, since the metrics need no token."""
        if scope["path"] == "/metrics":
            return await (await asyncio.to_thread(self._metrics))(scope, receive, send)
        if is_healthcheck(scope["path"]) or scope["path"] == "/healthz":
            return await self(scope, receive, send)
        refusal = JSONResponse({"error": "This address has only /healthcheck, /healthz and /metrics."}, 404)
        return await refusal(scope, receive, send)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if is_healthcheck(scope["path"]):
            return await healthcheck(scope, await asyncio.to_thread(self._faults))(scope, receive, send)
        if scope["path"] == "/healthz":
            return await (await asyncio.to_thread(self._health))(scope, receive, send)
        request_id, began, status = f"req-{uuid.uuid4()}", time.monotonic(), 500

        async def labelled(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message)["X-OpenStack-Request-Id"] = request_id
            await send(message)

        structlog.contextvars.clear_contextvars()
        structlog.contextvars.bind_contextvars(request_id=request_id)
        try:
            return await self._app(scope, receive, labelled)
        finally:
            seconds, method = time.monotonic() - began, scope["method"]
            self._seconds.labels(method if method in _METHODS else "other", status).observe(seconds)
            # Never the query, in which a signed URL has its credential.
            log.info("request", method=method, path=scope["path"], status=status, seconds=round(seconds, 4))

    def _faults(self) -> list[str]:
        try:
            self._service.store.check_key()
        except StoreError as error:
            log.warning("the state is out of reach", reason=str(error))
            return ["the state is out of reach"]
        return []

    def _health(self) -> Response:
        faults = self._faults()
        return JSONResponse({"status": faults[0]}, 503) if faults else JSONResponse({"status": "ok"})

    def _metrics(self) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)


class _Work(Collector):
    def __init__(self, service: Service) -> None:
        self._store, self._worker = service.store, service.scheduler.worker

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("setpoint_operations", "Running in this process.", self._worker.running)
        ended = CounterMetricFamily("setpoint_orders", "Ended in this process.", labels=["deed", "status"])
        for labels, count in list(self._worker.ended.items()):
            ended.add_metric(labels, count)
        yield ended
        try:
            by_status, busy = self._store.upkeep.count_by_status(), self._store.operations.busy_stacks()
            waiting = self._store.outbox.count()
        except StoreError:
            return
        yield GaugeMetricFamily("setpoint_notifications_waiting", "Not yet taken by the broker.", waiting)
        yield GaugeMetricFamily("setpoint_stacks_with_orders", "Running or waiting, in all processes.", busy)
        stacks = GaugeMetricFamily("setpoint_stacks", "Stacks that are not deleted.", labels=["status"])
        for status, count in by_status.items():
            stacks.add_metric([status], count)
        yield stacks
