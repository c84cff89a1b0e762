"""Events. One that is stored for a nested stack is shown twice: as its resource's, and as the stack's own."""

import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from setpoint.api.call import Call, segment
from setpoint.api.discretion import Discretion
from setpoint.api.wording import reason_for
from setpoint.engine.planning.scope import with_secrets
from setpoint.engine.views.reports import timestamp
from setpoint.engine.views.survey import Survey
from setpoint.model.records import Event, Status
from setpoint.model.values import Json, displayable

_PLACE_BITS = 48
"""An event's id is its root stack's, with its place in these last bits."""


@dataclass(frozen=True, slots=True)
class Shown:
    event: Event
    stack: Survey
    is_stacks_own: bool

    @property
    def place(self) -> int:
        """A nested stack begins after its resource does, and ends before it."""
        second = self.is_stacks_own == self.event.state.endswith(Status.IN_PROGRESS)
        return 2 * (self.event.number or 0) + second

    @property
    def name(self) -> str:
        return self.stack.record.name if self.is_stacks_own else self.event.path.rpartition("/")[2]

    @property
    def type_name(self) -> str:
        return "OS::Heat::Stack" if self.is_stacks_own else self.event.type_name


def place_of(event_id: str, root_id: str) -> int | None:
    try:
        stem, place = divmod(uuid.UUID(event_id).int, 1 << _PLACE_BITS)
    except ValueError:
        return None
    return place if stem == uuid.UUID(root_id).int >> _PLACE_BITS else None


def shown_events(stacks: Sequence[Survey], since_place: int = 0) -> Iterator[Shown]:
    by_id, by_path = {each.record.id: each for each in stacks}, {each.path: each for each in stacks}
    for event in stacks[0].setting.store.queries.events(stacks[0].root.id, since_place // 2):
        if event.path and event.stack_id in by_id:
            yield Shown(event, by_id[event.stack_id], is_stacks_own=False)
        if (stack := by_path.get(event.path)) and stack.record.id == event.physical_id:
            yield Shown(event, stack, is_stacks_own=True)


def event_summary(
    call: Call, shown: Shown, discretion: Discretion, asked_of: Survey | None = None
) -> dict[str, Json]:
    """`asked_of` is the stack whose nested stacks were asked for too."""
    event, stack = shown.event, shown.stack
    event_id = str(uuid.UUID(int=uuid.UUID(stack.root.id).int >> _PLACE_BITS << _PLACE_BITS | shown.place))
    stack_url = call.stack_url(stack.root, stack.record)
    resource_url = f"{stack_url}/resources/{segment(shown.name)}"
    links = {"self": f"{resource_url}/events/{event_id}", "resource": resource_url, "stack": stack_url}
    if asked_of:
        links["root_stack"] = call.stack_url(stack.root, asked_of.record)
    verb, _, status = event.state.partition("_")
    reason = discretion.value(event.reason)
    return {
        "id": event_id,
        "event_time": timestamp(event.time),
        "resource_name": shown.name,
        "logical_resource_id": shown.name,
        "physical_resource_id": _physical_id(shown),
        "resource_status": event.state,
        "resource_status_reason": (
            reason_for(verb, status, reason, stack.path) if shown.is_stacks_own else reason
        ),
        "links": [{"href": href, "rel": rel} for rel, href in links.items()],
    }


def _physical_id(shown: Shown) -> str:
    """Heat's client learns a nested stack's path from the name that it has here as its creation begins."""
    event, nested = shown.event, shown.stack.tree.nested.get(shown.event.physical_id or "")
    begins = nested and not shown.is_stacks_own and event.state == "CREATE_IN_PROGRESS"
    return nested.name if nested and begins else event.physical_id or ""


def event_details(call: Call, shown: Shown, discretion: Discretion) -> dict[str, Json]:
    """An event stores no properties, so only a resource's latest one has any."""
    instances = () if shown.is_stacks_own else shown.stack.tree.instances(shown.event.stack_id, shown.name)
    latest = next((each for each in instances if each.updated_at == shown.event.time), None)
    properties = discretion.value(displayable(with_secrets(latest))) if latest else {}
    return event_summary(call, shown, discretion) | {
        "resource_type": shown.type_name,
        "resource_properties": properties,
    }
