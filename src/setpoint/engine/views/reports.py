"""What is stored, in the JSON shapes that users rely on. None of it needs the cloud."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from setpoint.engine.state.redaction import shown_id
from setpoint.engine.state.tree import Tree
from setpoint.model.reasons import INTERRUPTIONS, OWNER_DIED
from setpoint.model.records import Event, Progress, ResourceInstance, RootStack, Status
from setpoint.model.values import Json, timestamp

if TYPE_CHECKING:
    from setpoint.store.store import Store


def owner_died(store: "Store", root: RootStack) -> bool:
    return root.status is Status.IN_PROGRESS and is_abandoned(store, root)


def is_abandoned(store: "Store", root: RootStack) -> bool:
    """Whether nobody is at work on the stack, or about to be."""
    if store.lock(root.key).is_held() or store.operations.awaits_worker(root.key):
        return False
    # It may have finished since `root` was read.
    return any((now.id, now.version) == (root.id, root.version) for now in store.roots(key=root.key))


def _status(record: Progress, dead: bool) -> tuple[str, str]:
    """What a dead owner left in progress is shown as the next owner will record it."""
    if dead and record.status is Status.IN_PROGRESS:
        return f"{record.verb}_{Status.FAILED}", OWNER_DIED.message
    return record.state, record.reason


def stack_report(store: "Store", root: RootStack) -> dict[str, Json]:
    root = replace(root)
    root.show(store.operations.pending_statuses().get((root.id, "")))
    status, reason = _status(root, dead := owner_died(store, root))
    return {
        "id": root.id,
        "stack_name": root.name,
        "description": root.description,
        "stack_status": status,
        "stack_status_reason": reason,
        "interrupted": dead or root.reason_code in INTERRUPTIONS,
        "creation_time": timestamp(root.created_at),
        "updated_time": timestamp(root.updated_at),
        "deletion_time": timestamp(root.deleted_at),
        "auth_url": root.auth_url,
        "region": root.region,
        "project": root.project_id,
        "project_name": root.project_name,
    }


def resources_report(store: "Store", root: RootStack) -> list[dict[str, Json]]:
    """Each resource's current instance. `replaces` lists the earlier ones that still exist."""
    tree = Tree(store.read_stack(root))
    # Scaling changes a group, and leaves the stack's own status alone.
    dead = is_abandoned(store, tree.root)

    def describe(instance: ResourceInstance) -> dict[str, Json]:
        status, reason = _status(instance, dead)
        return {
            "resource_type": instance.type_name,
            "physical_resource_id": shown_id(instance) or "",
            "resource_status": status,
            "resource_status_reason": reason,
            "updated_time": timestamp(instance.updated_at),
        }

    return [
        {"resource_name": path}
        | describe(instance)
        | {"replaces": [describe(old) for old in tree.instances(instance.stack_id, instance.name)[1:]]}
        for path, instance in tree.walk(root.id, current=True)
    ]


def events_report(store: "Store", root: RootStack) -> list[dict[str, Json]]:
    return [_event_report(root, event) for event in store.events(root)]


def follow_events(store: "Store", root: RootStack, seconds: float = 0.5) -> Iterator[dict[str, Json]]:
    """The stack's events, and then each new one for as long as anyone is at work on it."""
    last = 0
    while True:
        is_over = all(is_abandoned(store, now) for now in store.roots(id=root.id))
        for event in store.events(root, after=last):
            last = event.number or last
            yield _event_report(root, event)
        if is_over:
            return
        time.sleep(seconds)


def _event_report(root: RootStack, event: Event) -> dict[str, Json]:
    return {
        "event_time": timestamp(event.time),
        "resource_name": event.path or root.name,
        "resource_type": event.type_name,
        "physical_resource_id": event.physical_id or "",
        "resource_status": event.state,
        "resource_status_reason": event.reason,
    }
