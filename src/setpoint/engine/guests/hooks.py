"""The stages of an instance's hooks, which tell whether a signal can clear one."""

from enum import StrEnum

from setpoint.model.records import ResourceInstance

HOOKS = tuple(f"{when}-{action}" for action in ("create", "update", "delete") for when in ("pre", "post"))


class Stage(StrEnum):
    OWED = "owed"
    WAITING = "waiting"
    CLEARED = "cleared"


def awaited(instance: ResourceInstance) -> dict[str, str]:
    """For each hook at which the instance waits, the topic of the signal that clears it."""
    waiting = ((hook, run_id) for hook, (stage, run_id) in instance.pauses.items() if stage == Stage.WAITING)
    return {hook: f"{hook} {run_id}" for hook, run_id in waiting}
