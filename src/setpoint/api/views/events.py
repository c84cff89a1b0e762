"""Events. One that is stored for a nested stack is shown twice: as its resource's, and as the stack's own."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from setpoint.api.call import Call, segment
from setpoint.api.discretion import Discretion
from setpoint.api.paging import States
from setpoint.engine.state.heat_reasons import stack_reason
from setpoint.engine.state.redaction import with_secrets
from setpoint.engine.views.stack_view import StackView
from setpoint.model.records import Event, Status
from setpoint.model.values import Json, displayable, timestamp
from setpoint.store.listings import EventQuery
from setpoint.store.paging import Key, Page, merged

_STACK_TYPE = "OS::Heat::Stack"
_PLACE_BITS = 48
"""An event's id is its root stack's, with its place in these last bits."""


@dataclass(frozen=True, slots=True)
class Shown:
    event: Event
    stack: StackView
    is_stacks_own: bool

    @property
    def place(self) -> int:
        """The position in listings. A nested stack begins after its resource does, and ends before it."""
        second = self.is_stacks_own == self.event.state.endswith(Status.IN_PROGRESS)
        return 2 * (self.event.number or 0) + second

    @property
    def name(self) -> str:
        return self.stack.record.name if self.is_stacks_own else self.event.path.rpartition("/")[2]

    @property
    def type_name(self) -> str:
        return _STACK_TYPE if self.is_stacks_own else self.event.type_name


def place_of(event_id: str, stack_view: StackView) -> int | None:
    root_id = stack_view.root.id
    try:
        stem, place = divmod(uuid.UUID(event_id).int, 1 << _PLACE_BITS)
    except ValueError:
        return None
    if stem == uuid.UUID(root_id).int >> _PLACE_BITS:
        return place
    stored = stack_view.engine.store.listings.events(EventQuery(root_id=root_id), Page())
    heats = takewhile(lambda event: event.heat_id, stored)  # They are the oldest.
    found = (Shown(each, stack_view, bool(each.is_stacks_own)) for each in heats if each.heat_id == event_id)
    return next((each.place for each in found), None)


@dataclass(frozen=True)
class EventFilter:
    """The events that a query asks for. An empty set lets all pass."""

    names: set[str]
    type_names: set[str]
    states: States

    def __contains__(self, shown: Shown) -> bool:
        named = not self.names or shown.name in self.names
        typed = not self.type_names or shown.type_name in self.type_names
        return named and typed and self.states.passes(shown.event.state)


class StackEvents:
    """The events of some stacks of one tree."""

    def __init__(self, stacks: Sequence[StackView]) -> None:
        self._root_id, self._listings = stacks[0].root.id, stacks[0].engine.store.listings
        self._by_id = {each.record.id: each for each in stacks}
        self._by_path = {each.path: each for each in stacks}

    def at(self, place: int) -> Shown | None:
        event = self._listings.event(self._root_id, place // 2)
        both = (self._of_resource(event), self._of_stack(event)) if event else ()
        return next((each for each in both if each and each.place == place), None)

    def listed(
        self, wanted: EventFilter, page: Page, marker: int | None, *, by_type: bool
    ) -> Iterator[Shown]:
        """Sorted by place, or by type first. A marker keeps its place after its event has been pruned."""

        def rank(shown: Shown) -> Key:
            return (shown.type_name, shown.place) if by_type else (shown.place,)

        start: Key | None = None if marker is None else (marker,)
        if by_type and marker is not None:
            start = rank(marked) if (marked := self.at(marker)) else None

        def ranked(found: Iterable[Shown | None]) -> Iterator[tuple[Key, Shown]]:
            for shown in filter(None, found):
                key = rank(shown)
                if shown in wanted and (start is None or (key > start if page.ascending else key < start)):
                    yield key, shown

        # An event has two places, so the marker's own is read again.
        after = start and (*start[:-1], start[-1] // 2 + (-1 if page.ascending else 1))
        query = EventQuery(root_id=self._root_id, verbs=wanted.states.verbs, statuses=wanted.states.statuses)
        inside = replace(
            query, stack_ids=self._by_id.keys(), names=wanted.names, type_names=wanted.type_names
        )
        events = self._listings.events(inside, replace(page, after=after), by_type=by_type)
        sources = [ranked(map(self._of_resource, events))]
        paths = [
            at for at, each in self._by_path.items() if not wanted.names or each.record.name in wanted.names
        ]
        if paths and (not wanted.type_names or _STACK_TYPE in wanted.type_names):
            own = after[-1:] if after and after[:-1] in ((), (_STACK_TYPE,)) else None
            events = self._listings.events(replace(query, paths=paths), replace(page, after=own))
            sources.append(ranked(map(self._of_stack, events)))
        return merged(sources, page)

    def _of_resource(self, event: Event) -> Shown | None:
        stack = self._by_id.get(event.stack_id)
        is_shown = event.path and not event.is_stacks_own
        return Shown(event, stack, is_stacks_own=False) if stack and is_shown else None

    def _of_stack(self, event: Event) -> Shown | None:
        stack = self._by_path.get(event.path)
        return (
            Shown(event, stack, is_stacks_own=True)
            if stack and stack.record.id == event.physical_id and event.is_stacks_own is not False
            else None
        )


def event_summary(
    call: Call, shown: Shown, discretion: Discretion, asked_of: StackView | None = None
) -> dict[str, Json]:
    """An event as listings show it. `asked_of` is the stack that was listed with a `nested_depth`."""
    event, stack = shown.event, shown.stack
    stem = uuid.UUID(stack.root.id).int >> _PLACE_BITS << _PLACE_BITS
    event_id = event.heat_id or str(uuid.UUID(int=stem | shown.place))
    stack_url = call.stack_url(stack.root, stack.record)
    resource_url = f"{stack_url}/resources/{segment(shown.name)}"
    links = {"self": f"{resource_url}/events/{event_id}", "resource": resource_url, "stack": stack_url}
    if asked_of:
        links["root_stack"] = call.stack_url(stack.root, asked_of.record)
    reason = stack_reason(event, stack.path) if shown.is_stacks_own else event.reason
    return {
        "id": event_id,
        "event_time": timestamp(event.time),
        "resource_name": shown.name,
        "logical_resource_id": shown.name,
        "physical_resource_id": _physical_id(shown),
        "resource_status": event.state,
        "resource_status_reason": discretion.value(reason),
        "links": [{"href": href, "rel": rel} for rel, href in links.items()],
    }


def _physical_id(shown: Shown) -> str:
    """The id, but a nested stack's name as its creation begins: Heat's client learns its path from that."""
    event, nested = shown.event, shown.stack.tree.nested.get(shown.event.physical_id or "")
    begins = nested and not (shown.is_stacks_own or event.heat_id) and event.state == "CREATE_IN_PROGRESS"
    return nested.name if nested and begins else event.physical_id or ""


def event_details(call: Call, shown: Shown, discretion: Discretion) -> dict[str, Json]:
    """The summary plus type and properties. Events store no properties, so only the latest shows any."""
    instances = () if shown.is_stacks_own else shown.stack.tree.instances(shown.event.stack_id, shown.name)
    latest = next((each for each in instances if each.updated_at == shown.event.time), None)
    properties = discretion.value(displayable(with_secrets(latest))) if latest else {}
    return event_summary(call, shown, discretion) | {
        "resource_type": shown.type_name,
        "resource_properties": properties,
    }
