"""Posts an operation's events to the Zaqar queues that the stack's environment names.

As in Heat, an event that cannot be posted is lost, and the operation goes on.
"""

import asyncio
import json
import logging
import uuid
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

from setpoint.engine.apply.execution import Execution
from setpoint.engine.preflight.requirements import MESSAGING
from setpoint.engine.state.heat_reasons import stack_reason
from setpoint.engine.state.redaction import with_secrets
from setpoint.model.cloud import CloudError, Service
from setpoint.model.operations import Apply, Operation
from setpoint.model.records import Event, NestedStack, Progress, ResourceInstance, RootStack, Status
from setpoint.model.values import Json, displayable
from setpoint.store.errors import StoreError
from setpoint.template.environment import read_environment
from setpoint.template.event_sinks import EventSink

log = logging.getLogger(__name__)

_TTL = 3600
_POST_BYTES = 200_000
"""Zaqar takes 256 KiB in one request, by default."""
_GATHERING_SECONDS = 0.1
_LAST_SECONDS = 5
"""How long an operation that has ended waits for its last events to be posted."""


@asynccontextmanager
async def posting_events(execution: Execution, operation: Operation) -> AsyncIterator[list[str]]:
    """Post the events of the block. The list gets a warning for each queue that has missed some."""
    warnings: list[str] = []
    if not (sinks := _sinks(execution, operation)):
        yield warnings
        return
    cloud = execution.engine.cloud
    # A connection of its own, so that a failing Zaqar neither delays nor stops the operation's requests.
    async with cloud.another(cloud.login.region) as own:
        poster = _Poster(execution, own.service(MESSAGING), sinks)
        execution.recorder.watchers.append(poster.take)
        posting = asyncio.create_task(poster.run())
        try:
            yield warnings
            poster.close()
            await asyncio.wait([posting], timeout=_LAST_SECONDS)
        finally:
            if posting.cancel():
                poster.failures = {sink.queue: "Zaqar is too slow" for sink in sinks} | poster.failures
            with suppress(asyncio.CancelledError, StoreError):
                await posting
    for queue, why in poster.failures.items():
        warnings.append(f"Some events have not reached the queue {queue}: {why}")
        log.info("events have not reached the queue %s: %s", queue, why)


def _sinks(execution: Execution, operation: Operation) -> Sequence[EventSink]:
    engine = execution.engine
    bundle = operation.action.bundle if isinstance(operation.action, Apply) else None
    if bundle is None and (revision_id := engine.tree.root.revision_id):
        bundle = engine.store.history.template(revision_id)
    return read_environment(bundle, dict).event_sinks if bundle else ()


class _Poster:
    def __init__(self, execution: Execution, zaqar: Service, sinks: Sequence[EventSink]) -> None:
        self._engine, self._journal, self._zaqar, self._sinks = (
            execution.engine,
            execution.journal,
            zaqar,
            sinks,
        )
        self._waiting: deque[tuple[Json, int]] = deque()
        self._has_news, self._is_closed = asyncio.Event(), False
        self.failures: dict[str, str] = {}

    def take(self, event: Event, subject: Progress) -> None:
        """A nested stack has an event of its own beside its resource's: it begins later, and ends sooner."""
        if isinstance(subject, RootStack):
            return self._add_for_stack(event, subject)
        is_resource = isinstance(subject, ResourceInstance)
        nested = self._engine.tree.nested.get(event.physical_id or "") if is_resource else None
        if nested and subject.status is not Status.IN_PROGRESS:
            self._add_for_stack(event, nested)
        properties = displayable(with_secrets(subject)) if isinstance(subject, ResourceInstance) else {}
        self._add(event, resource_properties=self._engine.redactor.scrub_data(properties))
        if nested and subject.status is Status.IN_PROGRESS:
            self._add_for_stack(event, nested)
        return None

    def close(self) -> None:
        self._is_closed = True
        self._has_news.set()

    async def run(self) -> None:
        while self._waiting or not self._is_closed:
            if not self._waiting:
                self._has_news.clear()
                await self._has_news.wait()
                await asyncio.sleep(0 if self._is_closed else _GATHERING_SECONDS)
            elif bodies := self._next_bodies():
                await self._journal.flush()  # Whoever reads an event must find the stack as it says.
                await asyncio.gather(*(self._post(sink, bodies) for sink in self._sinks))

    def _add_for_stack(self, event: Event, stack: RootStack | NestedStack) -> None:
        self._add(
            event,
            resource_name=stack.name,
            resource_type="OS::Heat::Stack",
            resource_status_reason=stack_reason(event, event.path),
            stack_id=stack.id,
        )

    def _add(self, event: Event, **particular: Json) -> None:
        action, _, status = event.state.partition("_")
        payload = {
            "resource_name": event.path.rpartition("/")[2],
            "physical_resource_id": event.physical_id,
            "stack_id": event.stack_id,
            "resource_action": action,
            "resource_status": status,
            "resource_status_reason": event.reason,
            "resource_type": event.type_name,
            "resource_properties": {},
            "version": "0.1",
            **particular,
        }
        if len(json.dumps(payload)) > _POST_BYTES:
            payload["resource_properties"] = {}
        time = datetime.fromtimestamp(event.time, UTC).replace(tzinfo=None).isoformat()
        body = {"timestamp": time, "version": "0.1", "type": "os.heat.event", "id": str(uuid.uuid4())}
        self._waiting.append((whole := {**body, "payload": payload}, len(json.dumps(whole))))
        self._has_news.set()

    def _next_bodies(self) -> list[Json]:
        bodies, total = list[Json](), 0
        while self._waiting and (not bodies or total + self._waiting[0][1] <= _POST_BYTES):
            body, size = self._waiting.popleft()
            bodies.append(body)
            total += size
        return bodies

    async def _post(self, sink: EventSink, bodies: Sequence[Json]) -> None:
        messages = [{"ttl": sink.ttl or _TTL, "body": body} for body in bodies]
        try:
            await self._zaqar.exchange("POST", f"/queues/{sink.queue}/messages", body={"messages": messages})
        except CloudError as error:
            self.failures.setdefault(sink.queue, self._engine.redactor.scrub(str(error)))
