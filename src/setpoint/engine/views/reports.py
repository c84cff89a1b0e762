"""What is stored, in the JSON shapes that users rely on. None of it needs the cloud."""

from dataclasses import replace
from typing import TYPE_CHECKING

from setpoint.engine.state.redaction import shown_id
from setpoint.engine.state.tree import Tree
from setpoint.model.reasons import INTERRUPTIONS, OWNER_DIED
from setpoint.model.records import Progress, ResourceInstance, RootStack, Status
from setpoint.model.values import Json, timestamp

if TYPE_CHECKING:
    from setpoint.store.store import Store


def owner_died(store: "Store", root: RootStack) -> bool:
    return root.status is Status.IN_PROGRESS and _abandoned(store, root)


def _abandoned(store: "Store", root: RootStack) -> bool:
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
    dead = _abandoned(store, tree.root)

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
    return [
        {
            "event_time": timestamp(event.time),
            "resource_name": event.path or root.name,
            "resource_type": event.type_name,
            "physical_resource_id": event.physical_id or "",
            "resource_status": event.state,
            "resource_status_reason": event.reason,
        }
        for event in store.events(root)
    ]
