"""The ways in which a resource instance changes its state. docs/development/architecture.md has the diagram.

Only this package assigns the `STATE_FIELDS`. The status that users see is apart from them, and is set
with its event by `Recorder`. A transition changes the record alone, and its caller then stores that.
"""

import time
from collections.abc import Mapping, Sequence

from setpoint.model.definitions import DeletionPolicy
from setpoint.model.operations import Operation
from setpoint.model.records import ResourceInstance, Status, Verb
from setpoint.model.values import Json, same

STATE_FIELDS = frozenset(
    {"physical_id", "made", "external", "released", "released_to", "unhealthy", "attempts", "refusal", "rank"}
    | {
        "unanswered",
        "unconfirmed_parts",
        "parts",
        "deletion_policy",
        "operation_id",
        "command_id",
        "rebuilt_by",
    }
)


def is_in_service(instance: ResourceInstance) -> bool:
    """Whether it has been created, and has neither been released nor begun to be deleted."""
    return instance.made and not instance.released and instance.verb is not Verb.DELETE


def is_ready(instance: ResourceInstance) -> bool:
    """Whether it is in service, and its last action succeeded."""
    return is_in_service(instance) and instance.status is Status.COMPLETE


def declare(instance: ResourceInstance, fields: Mapping[str, object]) -> bool:
    """Set these fields of the instance. Returns whether any of them changed."""
    changed = [name for name, value in fields.items() if not same(getattr(instance, name), value)]
    for name in changed:
        setattr(instance, name, fields[name])
    return bool(changed)


def set_policy(instance: ResourceInstance, policy: DeletionPolicy) -> bool:
    return declare(instance, {"deletion_policy": policy})


def promote(instance: ResourceInstance, siblings: Sequence[ResourceInstance]) -> bool:
    """Make it the current instance of its resource. Returns False if it already was."""
    highest = max((each.rank for each in siblings if each is not instance), default=-1)
    return instance.rank <= highest and declare(instance, {"rank": highest + 1})


def begin_create(instance: ResourceInstance, operation: Operation) -> None:
    """Record the operation that creates the instance, whose rollback may then delete it."""
    instance.operation_id, instance.command_id = operation.origin_id, operation.id


def send_request(instance: ResourceInstance, part: str) -> None:
    """Record that a create has no answer yet. The empty `part` means the instance's own object."""
    instance.unanswered[part] = time.time()


def receive_answer(instance: ResourceInstance, part: str) -> None:
    instance.unanswered.pop(part, None)


def lose_owner(instance: ResourceInstance, last_commit: float) -> None:
    """Date the unanswered creates to the dead owner's last commit: they may have been sent that late."""
    instance.unanswered = dict.fromkeys(instance.unanswered, last_commit)


def lose_request(instance: ResourceInstance, part: str) -> None:
    """Record that a create's object was not found, or found twice, so a duplicate may yet turn up."""
    instance.unconfirmed_parts = sorted({*instance.unconfirmed_parts, part})


def add_part(instance: ResourceInstance, part: str, physical_id: str | None) -> None:
    instance.parts[part] = physical_id


def remove_part(instance: ResourceInstance, part: str) -> None:
    instance.parts.pop(part, None)
    receive_answer(instance, part)


def set_parts(instance: ResourceInstance, parts: Mapping[str, str | None]) -> None:
    """Record the secondary objects that come with an adopted object."""
    instance.parts = dict(parts)


def enter_service(instance: ResourceInstance, observed: Mapping[str, Json]) -> None:
    """Record that the object has been created, adopted or found by `external_id`, and its observed state."""
    instance.observed, instance.made = dict(observed), True


def begin_update(instance: ResourceInstance, attempts: list[dict[str, Json]]) -> None:
    """Record the sets of properties that the object may have until the update has ended."""
    instance.attempts = attempts


def finish_update(instance: ResourceInstance, properties: dict[str, Json]) -> None:
    instance.properties, instance.attempts, instance.refusal = properties, [], None


def refuse_update(instance: ResourceInstance, properties: Mapping[str, Json], reason: str) -> None:
    """Record that an update to these properties turned out to need a replacement."""
    instance.refusal = {"properties": dict(properties), "reason": reason}


def rebuild(instance: ResourceInstance, operation: Operation) -> None:
    """Record that this operation rebuilds the object, which allows its rollback to do so too."""
    instance.rebuilt_by = operation.id


def release(instance: ResourceInstance, successor_id: str | None) -> None:
    """Record that the instance gives up what its successor needs, such as an address."""
    instance.released, instance.released_to = True, successor_id


def reclaim(instance: ResourceInstance) -> None:
    instance.released, instance.released_to = False, None


def set_health(instance: ResourceInstance, *, unhealthy: bool) -> None:
    """Set or clear the mark that makes the next update replace the instance."""
    instance.unhealthy = unhealthy
